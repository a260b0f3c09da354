"""The next step after the gate has blocked."""

import shlex

from agentops import paths
from agentops.events.verdict import Result
from agentops.gate import GateResult, Span, Uncovered
from agentops.git import changes, history
from agentops.git.repo import Repo
from agentops.policy import POLICY_FILE
from agentops.process import background
from agentops.status.work import CurrentIntent, current_intent
from agentops.store.event import short

QUICK_WAY = "ao validate -m TITLE"

_FOR_REFS = {
    "not_fetched": "git fetch",
    "ledger_elsewhere": "git push --all, then --tags, in place of --mirror",
    "ledger_deleted": "ao sync",
    "ledger_not_a_commit": "ao sync",
    "ledger_rewound": "ao sync",
    "ledger_invalid": "ao verify",
}


def after_block(repo: Repo, result: GateResult) -> str:
    first = result.uncovered[0]
    if first.event and only_awaits_review(result.uncovered):
        return _for_review(result, first.event)
    if first.commit:
        return f"{QUICK_WAY} --range {short(first.commit)}^..{short(first.commit)}"
    if result.action == "commit":
        return _for_commit(repo, result.uncovered)
    if result.blocked is None:
        return _FOR_REFS[first.code]
    if result.action == "push":
        return _for_push(repo, result.blocked, [each for each in result.uncovered if each.ref == first.ref])
    target, source = short(result.blocked.start or ""), short(result.blocked.end)
    if first.code == "conflict":
        return f"git rebase {target}"
    return f"{QUICK_WAY} --range {target}..{source} && ao sync"


def only_awaits_review(uncovered: list[Uncovered]) -> bool:
    return {each.code for each in uncovered} == {"awaits_review"}


def ask_a_reviewer(verdict_id: str) -> str:
    return f"have someone who is not an author run: ao review {short(verdict_id)}"


def get_a_pass(intent: CurrentIntent | None, uncovered: list[Uncovered]) -> str:
    """Validating again is no way on while the content is just as it was when it did not pass."""
    command = _validate_command(intent, uncovered)
    verdict = intent.verdict if intent and not intent.lapse else None
    if verdict is None or verdict.result == Result.PASS or any(each.event != verdict.id for each in uncovered):
        return command
    step = f"ao show {short(verdict.id)}, fix what it reports, then: {command}"
    return step if verdict.result == Result.FAIL else f"{step}; or, if it needs a person: ao review --request"


def _validate_command(intent: CurrentIntent | None, uncovered: list[Uncovered]) -> str:
    """A bare `ao validate` is right only while the current intent is what the work is for."""
    codes = {each.code for each in uncovered}
    if "bad_policy" in codes:
        return f"fix {POLICY_FILE}"
    if "unsigned" in codes:
        return "have a trusted signer run: ao sync && ao validate"
    command = "ao validate" if intent and _is_work_on(intent, uncovered) else QUICK_WAY
    needs = [each.needs for each in uncovered if each.needs]
    if needs and all("judged" in each for each in needs):
        return f"{command} --judge NAME"
    return command


def _is_work_on(intent: CurrentIntent, uncovered: list[Uncovered]) -> bool:
    """Once an intent has its PASS, only an afterthought to that is still its work."""
    if intent.last_pass:
        return any(each.event == intent.last_pass for each in uncovered)
    scope = paths.Patterns(intent.body.scope)
    return any(each.path in scope for each in uncovered)


def _for_review(result: GateResult, verdict_id: str) -> str:
    if result.action == "commit":
        return "git switch -c BRANCH && git commit"
    if result.action == "push":
        return f"push this to a branch that is not a trunk, and {ask_a_reviewer(verdict_id)}"
    return f"{ask_a_reviewer(verdict_id)} && ao sync"


def _for_commit(repo: Repo, uncovered: list[Uncovered]) -> str:
    if any(each.code == "bad_policy" for each in uncovered):
        return get_a_pass(current_intent(repo), uncovered)
    unstaged = background.start(lambda: changes.unstaged(repo))
    intent = current_intent(repo)
    if unstaged().isdisjoint(each.path for each in uncovered):
        return get_a_pass(intent, uncovered)
    command = _validate_command(intent, uncovered)
    # The index of `git commit -p` is gone once the commit is refused.
    if repo.env.get("GIT_INDEX_FILE", "").endswith(".lock"):
        return f"git add -p, then: {command} --staged"
    return f"{command} --staged"


def _for_push(repo: Repo, span: Span, uncovered: list[Uncovered]) -> str:
    if repo.bare:
        return "ao sync, and push again; with the hooks of `ao init`, that push says what is still missing"
    if not span.adopted:
        return f"ao init, then commit {POLICY_FILE}: the history before it needs no verdicts"
    start, end = span.start, span.end
    rewinds = start is not None and not history.is_ancestor(repo, start, end)
    if end != repo.head():
        if start is None:
            return f"git switch -d {short(end)} && {QUICK_WAY}"
        if rewinds:
            return f"git switch -d {short(end)} && {QUICK_WAY} --base {short(start)}"
        return f"{QUICK_WAY} --range {short(start)}..{short(end)}"
    if start and rewinds:
        return f"git pull --rebase (or, to replace the remote's commits: {QUICK_WAY} --base {short(start)})"
    if forgotten := _forgotten(repo, uncovered):
        return f"git add {shlex.join(forgotten)} && git commit"
    return get_a_pass(current_intent(repo), uncovered)


def _forgotten(repo: Repo, uncovered: list[Uncovered]) -> list[str]:
    """The files of a verdict that still wait in the work tree, as new ones do after `git commit -a`."""
    missing = sorted({each.missing for each in uncovered if each.missing})
    waiting = [path for path in missing if repo.run("status", "--porcelain", "--", paths.native(path))]
    if repo.env.get("GIT_PREFIX"):
        return [f":/{path}" for path in waiting]
    return waiting
