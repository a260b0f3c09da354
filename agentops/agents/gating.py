"""Asks the gate before a commit or a push for which git will run no hook, and publishes the ledger as its hook would.

That is so in Gemini CLI's shell, with jj, and in a clone whose gate is off. The command has not started yet, so its
steps are simulated on a copy of the index. A script whose result cannot be known that way has to be split up.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator

from agentops import gate, shell, wording
from agentops.agents.adoption import adopted_root
from agentops.agents.guards.git_line import GitLine
from agentops.agents.guards.rules import outside_scratch_repositories
from agentops.agents.push_refs import PlannedPush, by_git, by_jj
from agentops.errors import AgentOpsError
from agentops.git import trees
from agentops.git.repo import Repo
from agentops.install.gate_state import gate_off
from agentops.status.next_step import next_step

# These change neither a file, unless their output is redirected, nor a ref.
_READERS = frozenset(
    {"", ":", "[", "cat", "cd", "date", "diff", "echo", "grep", "head", "ls", "popd", "printf", "pushd", "pwd", "rg"}
    | {"set", "sleep", "tail", "test", "true", "wc", "which"}
)
_GIT_READERS = frozenset({"config", "diff", "fetch", "log", "ls-files", "remote", "rev-parse", "show", "status"})
_JJ_READERS = frozenset({"diff", "log", "show", "st", "status"})
_JJ_OPTIONS = "-R --repository --at-operation --at-op --color --config --config-file"
_AO_READERS = frozenset({"gate", "handoff", "inject", "learn", "log", "search", "show", "status", "sync", "why"})
_INTERACTIVE = ("-p", "--patch", "--interactive", "--pathspec-from-file")


def denial(script: str, folder: str, *, hooks_are_off: bool) -> str | None:
    """`hooks_are_off` says that the agent's shell empties core.hooksPath."""
    with contextlib.ExitStack() as cleanup:
        simulations: dict[str, _Simulation] = {}
        earlier = _Earlier(shell.stops_at_failure(script))
        for call, git in _with_aliases(shell.calls(script, folder)):
            command = _command(call, git)
            if command not in _Simulation.COMMANDS:
                earlier.note(call, git, command)
                continue
            place = _folder(call, git)
            root = adopted_root(place)
            if root is None:
                continue
            try:
                if root not in simulations:
                    simulations[root] = _Simulation(Repo.open(root), cleanup, earlier, hooks_are_off=hooks_are_off)
                reason = simulations[root].step(command, call, git, place)
            except AgentOpsError as error:
                return f"the gate cannot answer: {error}"
            if reason:
                return reason
    return None


class _Earlier:
    """What the script's other commands may have done by now."""

    def __init__(self, stops_at_failure: bool) -> None:
        self._stops_at_failure = stops_at_failure
        self.changed_files = False
        self.changed_refs = False
        self.changed_verdicts = False
        # The next command runs only after a PASS on the files as they are.
        self.passed = False

    def note(self, call: shell.Call, git: GitLine | None, command: str) -> None:
        if any(not target.startswith("/dev/") and not target.isdigit() for target in call.writes):
            self.changed_files, self.passed = True, False
        program, _, subcommand = command.partition(" ")
        if program == "ao":
            if subcommand not in _AO_READERS:
                self.changed_files = self.changed_verdicts = True
                self.passed = subcommand == "validate" and self._stops_at_failure
        elif git and _only_names_a_commit(git):
            self.changed_refs = True
        elif program in ("git", "jj"):
            if subcommand not in (_GIT_READERS if git else _JJ_READERS):
                self.changed_files = self.changed_refs = True
                self.passed = False
        elif program not in _READERS and call.inner_script() is None:
            self.changed_files, self.passed = True, False


class _Simulation:
    """One repository, as the script would leave it. Only loose objects are written, and the ledger is synced."""

    COMMANDS = ("git add", "git rm", "git commit", "git push", "jj commit", "jj git push")

    def __init__(self, repo: Repo, cleanup: contextlib.ExitStack, earlier: _Earlier, *, hooks_are_off: bool) -> None:
        self._repo = repo
        self._cleanup = cleanup
        self._earlier = earlier
        as_in_the_shell = repo.with_config({"core.hooksPath": ""}) if hooks_are_off else repo
        # With that variable, the answer would count this very hook as the gate.
        off = gate_off(as_in_the_shell.with_env(GEMINI_CLI=""))
        # Git's own commands still run their hooks beside jj.
        self._absent_hooks = off.hooks if off and off.cause != "jj" else []
        self._index = cleanup.enter_context(trees.private_index(repo, copy=True))
        self._new_head: str | None = None
        self._index_is_known = True
        self._head_is_known = True
        self._removed_files = False

    def step(self, command: str, call: shell.Call, git: GitLine | None, folder: str) -> str | None:
        if "--dry-run" in call.words or "--help" in call.words or (git and command != "git commit" and git.has("-n")):
            return None
        if git and not self._absent_hooks:
            return None
        if git is None:
            return self._jj_commit() if command == "jj commit" else self._jj_push(call, folder)
        if command == "git commit":
            return self._commit(git)
        if command == "git push":
            return self._push(git) if "pre-push" in self._absent_hooks else None
        # Here the removed files are still on disk, where `git add` would find them again.
        if git.has("-i", "-e", "--edit", *_INTERACTIVE) or (command == "git add" and self._removed_files):
            self._index_is_known = False
        elif command == "git add":
            self._stage(self._index, folder, "add", *git.arguments)
        else:
            self._stage(self._index, folder, "rm", "--cached", "--quiet", *git.arguments)
            self._removed_files |= not git.has("--cached")
        return None

    def _stage(self, index: Repo, folder: str, *arguments: str) -> None:
        finished = index.with_env(GIT_LITERAL_PATHSPECS="0").attempt("-C", folder, *arguments)
        if finished.returncode != 0:
            self._index_is_known = False

    def _commit(self, git: GitLine) -> str | None:
        if git.has(*_INTERACTIVE):
            self._index_is_known = False
        if git.has("-a", "--all"):
            self._stage(self._index, self._repo.root, "add", "--update")
        elif git.operands:
            self._stage(self._index, git.folder, "add", "--update", "--", *git.operands)
        committed = self._index
        if git.operands and not git.has("-i", "--include"):
            committed = self._only(git)
        if self._earlier.changed_files or not self._index_is_known:
            self._head_is_known = False
            if "pre-commit" not in self._absent_hooks or self._earlier.passed:
                return None
            return _split_up("git commit", "only `git add`")
        if "pre-commit" in self._absent_hooks and (reason := _blocked(committed, gate.gate_commit(committed))):
            return reason
        self._advance(committed, amend=git.has("--amend"))
        return None

    def _only(self, git: GitLine) -> Repo:
        """`git commit PATH` takes those paths, and leaves the rest of the index out."""
        index = self._cleanup.enter_context(trees.private_index(self._repo, copy=False))
        index.run("read-tree", self._new_head or self._repo.head() or self._repo.empty_tree)
        staged = self._index.text("write-tree")
        self._stage(index, git.folder, "reset", "--quiet", staged, "--", *git.operands)
        return index

    def _advance(self, index: Repo, *, amend: bool) -> None:
        head = self._new_head or self._repo.head()
        parents = [head, *self._repo.merge_heads()] if head else []
        if amend and head:
            parents = self._repo.text("rev-parse", f"{head}^@").split()
        options = [word for parent in parents for word in ("-p", parent)]
        self._new_head = index.text("commit-tree", "--no-gpg-sign", "-m", "Next", *options, index.text("write-tree"))

    def _push(self, git: GitLine) -> str | None:
        unknown = any(shell.UNKNOWN in word for word in git.operands)
        if unknown or self._earlier.changed_refs or self._earlier.changed_verdicts or not self._head_is_known:
            return _split_up("git push", "only `git add` and `git commit`, and name its branch in plain words")
        return self._gate_push(by_git(self._repo, git, self._new_head))

    def _jj_commit(self) -> str | None:
        self._earlier.changed_refs = True
        if self._earlier.changed_files:
            return None if self._earlier.passed else _split_up("jj commit", "nothing")
        self._stage(self._index, self._repo.root, "add", "--all")
        return _blocked(self._index, gate.gate_commit(self._index))

    def _jj_push(self, call: shell.Call, folder: str) -> str | None:
        if self._earlier.changed_files or self._earlier.changed_refs or self._new_head:
            return _split_up("jj git push", "nothing")
        return self._gate_push(by_jj(self._repo, call.words[call.words.index("push") + 1 :], folder))

    def _gate_push(self, push: PlannedPush) -> str | None:
        updates = gate.parse_updates(push.lines(), receiving=False)
        return _blocked(self._repo, gate.gate_push(self._repo, push.remote, updates))


def _blocked(repo: Repo, result: gate.GateResult) -> str | None:
    if result.allowed:
        return None
    uncovered = wording.listed((f"{each.path} ({each.reason})" for each in result.uncovered), 3)
    return f"{result.action} blocked, no PASS covers {uncovered}; next: {next_step(repo, result)}"


def _with_aliases(calls: Iterable[shell.Call]) -> Iterator[tuple[shell.Call, GitLine | None]]:
    for call, git in outside_scratch_repositories(calls):
        alias = git.expand_aliases() if git else None
        if alias:
            yield from _with_aliases(shell.inner_calls(call, alias))
        else:
            yield call, git


def _command(call: shell.Call, git: GitLine | None) -> str:
    """The program with its subcommand, such as `git add`."""
    if git:
        return "git add" if git.command == "stage" else f"git {git.command}"
    if call.program == "jj":
        _, words = shell.leading_options(call.words[1:], _JJ_OPTIONS)
        subcommand = " ".join(words[:2] if words[:1] == ["git"] else words[:1])
        return "jj commit" if subcommand == "ci" else f"jj {subcommand}"
    if call.program in ("ao", "agentops"):
        return " ".join(["ao", *call.words[1:2]])
    return call.program


def _folder(call: shell.Call, git: GitLine | None) -> str:
    if git:
        folder = git.folder
    else:
        options = dict(shell.leading_options(call.words[1:], _JJ_OPTIONS)[0])
        folder = shell.moved(call.folder, options.get("-R") or options.get("--repository") or "")
    return os.path.normpath(re.sub(f"{shell.UNKNOWN}.*", "", folder))


def _only_names_a_commit(git: GitLine) -> bool:
    """As in `git switch -c topic`, which leaves the files as they are."""
    creates = git.command in ("checkout", "switch") and git.has("-b", "-c") and not git.operands
    return creates or git.command in ("branch", "tag")


def _split_up(command: str, allowed_ahead: str) -> str:
    return (
        f"git's hooks do not run here, so the gate has to see what `{command}` takes before your command starts: "
        f"run the earlier steps first, then `{command}` in a command of its own, behind {allowed_ahead}"
    )
