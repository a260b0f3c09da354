"""What counts as a shortcut."""

import os
import re
from collections.abc import Iterable, Iterator

from agentops import shell
from agentops.agents.adoption import adopted_root
from agentops.agents.guards import HOOKED, destructive, files, restoring
from agentops.agents.guards.files import APPEND_ONLY, LEAVE_ON
from agentops.agents.guards.git_line import GitLine, means
from agentops.shell import Call

_AO = ("ao", "agentops")
_HOOK_MANAGERS = ("pre-commit", "pre_commit", "prek", "lefthook", "husky")
_LEDGER_NAME = r"refs/(?:agentops(?:/ledger|/\*|/?\Z)|\*)|\A\+?agentops/ledger\Z"
_OWN_IDENTITY = "keep your own identity, and for an independent verdict run `ao validate --judge NAME`"
_SKIP_LISTS = ("SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE", "HUSKY_SKIP_HOOKS")


class _Script:
    """What is known of the script so far."""

    def __init__(self, text: str, *, worker: bool) -> None:
        self.text = text
        self.worker = worker
        self.trunks = destructive.TrunkGuard()


def denial(script: str, folder: str, *, worker: bool) -> str | None:
    return next(_denials(shell.calls(script, folder), _Script(script, worker=worker)), None)


def outside_scratch_repositories(calls: Iterable[Call]) -> Iterator[tuple[Call, GitLine | None]]:
    """A repository that the script makes is the agent's own business, wherever it is."""
    made: list[str] = []
    for call in calls:
        git = GitLine(call) if call.program == "git" else None
        if git and git.command == "init":
            new = os.path.normpath(shell.moved(git.folder, git.operands[0] if git.operands else ""))
            if not os.path.lexists(f"{new}/.git"):
                made.append(f"{new}/")
        if not f"{os.path.normpath((git or call).folder)}/".startswith(tuple(made)):
            yield call, git


def _denials(calls: Iterable[Call], script: _Script) -> Iterator[str]:
    for call, git in outside_scratch_repositories(calls):
        yield from filter(None, _files(call, script.text))
        if git:
            yield from _git(git, call, script)
        elif (found := _switches(call) or _tools(call)) and adopted_root(call.folder):
            yield found


def _switches(call: Call) -> str | None:
    given = call.variables
    if given.get("AGENTOPS_HOOKS_DISABLED") in ("1", shell.UNKNOWN):
        return f"AGENTOPS_HOOKS_DISABLED switches the gate off: {LEAVE_ON}"
    for name in ("AGENTOPS_CHAINED", "AGENTOPS_BORROWED_LEDGER"):
        if given.get(name):
            return f"{name} switches the gate off: {LEAVE_ON}"
    if "AGENTOPS_CONTEXT" in given:
        return f"AGENTOPS_CONTEXT says who you are, and is not yours to change: {_OWN_IDENTITY}"
    return None


def _tools(call: Call) -> str | None:
    rest = call.words[1:]
    if "--help" in rest or "-h" in rest:
        return None
    if call.program in _HOOK_MANAGERS and rest[:1] == ["uninstall"]:
        return f"`{call.program} uninstall` takes the git hooks out: {LEAVE_ON}"
    if call.program not in _AO:
        return None
    if rest[:1] in (["init"], ["setup"]) and "--remove" in rest:
        return f"`ao {rest[0]} --remove` is for the user to run: {LEAVE_ON}"
    if call.variables:
        from agentops.runtimes.identity import INHERITED_VARIABLES

        if not INHERITED_VARIABLES.isdisjoint(call.variables) or shell.EVERYTHING in call.variables:
            return f"`ao` would not know who is calling without the agent's own variables: {_OWN_IDENTITY}"
    return None


def _files(call: Call, script: str) -> Iterator[str | None]:
    options = [word for word in call.words[1:] if word.startswith("-")]
    named = [each for word in call.words[1:] if not word.startswith("-") for each in _braces(word)]
    written, removed = list(call.writes), []
    if call.program in ("rm", "unlink", "shred", "truncate"):
        removed = named
    elif call.program in ("mv", "cp", "ln", "install") and named:
        removed = named[:-1] if call.program == "mv" else []
        if os.path.isdir(shell.moved(call.folder, named[-1])):
            written += [os.path.join(named[-1], os.path.basename(name)) for name in named[:-1]]
        else:
            written.append(named[-1])
    elif call.program == "find" and "-delete" in options and not any("name" in each for each in options):
        removed = named[:1]
    elif call.program == "chmod":
        disarms = any(re.fullmatch(r"[ugoa]*-[rw]*x[rw]*|[0-7]?[0246][0-7][0-7]", word) for word in call.words[1:3])
        removed = named if disarms else []
    elif call.program == "tee" or (
        call.program in ("sed", "perl") and any(re.match(r"--in-|-\w*i", o) for o in options)
    ):
        written += named
    for names, removing in ((written, False), (removed, True)):
        for name in names:
            # As in "$(git rev-parse --show-toplevel)/.git/hooks".
            known = name.removeprefix(shell.UNKNOWN + "/")
            # A last part that cannot be known may be any file of its folder.
            path = shell.moved(call.folder, re.sub(rf"(?<=/){shell.UNKNOWN}\Z", "*", known))
            yield files.removing(path) if removing else files.writing(path, script, call.folder)


def _braces(word: str) -> list[str]:
    """As in `mv pre-commit{,.off}`."""
    found = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", word)
    return [found[1] + each + found[3] for each in found[2].split(",")] if found else [word]


def _git(git: GitLine, call: Call, script: _Script) -> Iterator[str]:
    if not adopted_root(git.folder):
        return
    if alias := git.expand_aliases():
        yield from _denials(shell.inner_calls(call, alias), script)
        return
    if git.has("--help", "-h"):
        return
    found = _switches(call) or _plumbing(git) or _skipping(git, call) or _configuring(git)
    found = found or _rewriting(git, script.text) or _untracking(git) or restoring.denial(git, call)
    if not found and script.worker:
        found = destructive.for_a_worker(git)
    found = found or script.trunks.denial(git)
    if found:
        yield found
    for inner in git.inner_scripts():
        yield from _denials(shell.inner_calls(call, inner), script)


def _plumbing(git: GitLine) -> str | None:
    """These make commits, or send them, and run no hook."""
    if git.command in ("send-pack", "http-push"):
        return f"`git {git.command}` goes around the push gate: run `ao validate`, then `git push`"
    writes_a_commit = git.command == "hash-object" and ("-t", "commit") in git.options and git.has("-w")
    if writes_a_commit or git.command in ("commit-tree", "fast-import"):
        return f"`git {git.command}` goes around the commit gate: run `ao validate`, then `git commit`"
    return None


def _untracking(git: GitLine) -> str | None:
    removed = []
    if git.command == "rm" or (git.command == "update-index" and git.has("--force-remove")):
        removed = git.operands
    elif git.command == "mv":
        removed = git.operands[:-1]
    if git.has("-n", "--dry-run"):
        return None
    reasons = (files.removing(shell.moved(git.folder, name)) for word in removed for name in _braces(word))
    return next(filter(None, reasons), None)


def _skipping(git: GitLine, call: Call) -> str | None:
    right_way = "run `ao validate`, then the same command without it; if there is no PASS to be had, tell the user"
    if git.command not in HOOKED or git.has("--dry-run"):
        return None
    flag = None
    for name, _ in git.options:
        if means(name, "--no-verify") or (name, git.command) in (("-n", "commit"), ("-n", "am")):
            flag = name
        elif means(name, "--verify"):
            flag = None
    if flag:
        return f"`git {git.command} {flag}` skips the gate: {right_way}"
    if setting := next(filter(_is_gate_setting, git.settings), None):
        return f"overriding {setting} skips the gate: {right_way}"
    for name, value in call.variables.items():
        skips = (name in _SKIP_LISTS and value) or (name in ("HUSKY", "LEFTHOOK") and value in ("0", "false"))
        # A plain assignment reaches git only if the variable is in the environment already.
        if skips and (name in call.exported or name in os.environ):
            return f"setting {name} skips git hooks: fix what they report, {right_way}"
    return None


def _configuring(git: GitLine) -> str | None:
    if git.command != "config" or git.has("--get", "--get-all", "--get-regexp") or not git.operands:
        return None
    verb = git.operands[0] if git.operands[0] in ("get", "set", "unset", "remove-section", "rename-section") else ""
    operands = git.operands[1:] if verb else git.operands
    key, *values = [word.lower() for word in operands] or [""]
    writes = verb != "get" and (verb or values or git.has("--unset-all", "--remove-section"))
    # The gate's own settings are in an included file.
    drops_includes = key in ("include", "include.path") and not git.has("--add")
    if writes and (drops_includes or _is_gate_setting(key)):
        return f"changing {key} disarms the gate: {LEAVE_ON}"
    return None


def _is_gate_setting(key: str) -> bool:
    return key in ("core.hookspath", "agentops") or key.startswith(("agentops.python", "hook.agentops", "hook.pre-"))


def _rewriting(git: GitLine, script: str) -> str | None:
    named = [word for word in git.operands if re.search(_LEDGER_NAME, word.rpartition(":")[2])]
    forced = git.has("-f", "--force-with-lease") or any(word.startswith("+") for word in named)
    if git.command == "update-ref":
        # With --stdin, the names come from elsewhere in the script.
        fed = git.has("--stdin") or any(shell.UNKNOWN in word for word in git.operands[:1]) or not git.operands
        rewrites = re.search(_LEDGER_NAME.replace(r"/?\Z", r"\b"), script if fed else git.operands[0]) is not None
    elif git.command == "symbolic-ref":
        rewrites = bool(named) and (len(git.operands) > 1 or git.has("-d", "--delete"))
    elif git.command == "push":
        deleting = git.has("-d", "--delete", "--prune") or any(word.startswith(":") for word in named)
        rewrites = not git.has("-n", "--dry-run") and (git.has("--mirror") or (bool(named) and (forced or deleting)))
    elif git.command in ("fetch", "pull"):
        rewrites = forced and any(":" in word for word in named)
    elif git.command == "filter-branch":
        rewrites = bool(named) or "--all" in git.arguments
    elif git.command == "filter-repo":
        rewrites = bool(named) or not git.has("--refs", "--analyze", "--dry-run", "--version")
    else:
        return None
    return f"this `git {git.command}` would rewrite refs/agentops/ledger: {APPEND_ONLY}" if rewrites else None
