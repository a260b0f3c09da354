"""Turns an approval on GitHub or GitLab into a review in the ledger.

It counts if it is of the pull request's exact head, by a person who may write to the repository and wrote none of the
commits. Like any review it answers what a NOT_PROVEN verdict left open, and never stands in for the tests.
"""

import contextlib
from collections.abc import Iterator
from typing import Literal

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.events.verdict import Result, Revocation, Verdict
from agentops.git import changes, commits, history
from agentops.git.repo import Repo
from agentops.state.event_index import EventIndex
from agentops.state.validity import in_force
from agentops.store.event import Actor, Event
from agentops.validation import review
from agentops.validation.hosts.base import Host, PullRequest, Review

Outcome = Literal["recorded", "revoked", "stale", "author", "outsider", "objects", "no_verdict", "refused"]
_PEOPLE = "%an%n%ae%n%cn%n%ce%n%(trailers:key=Co-authored-by,valueonly,unfold)"
_CITED_PATHS = 20
_RECENT_PASSES = 200


class Approval(msgspec.Struct, frozen=True, omit_defaults=True):
    """What came of one person's word. `event` is the verdict or revocation that was recorded."""

    login: str
    outcome: Outcome
    event: str | None = None
    problem: str | None = None


def may_write(reviews: list[Review]) -> bool:
    """Whether `record` could add an event. If not, it does not read the ledger either."""
    return any(each.stance != "stale" for each in reviews)


def record(
    repo: Repo, host: Host, pull: PullRequest, base: str, reviews: list[Review], *, blocked: bool
) -> list[Approval]:
    """Bring this clone's ledger in line with the reviews. `blocked` says that the gate still lacks something."""
    if not reviews:
        return []
    objectors = [each for each in reviews if each.stance == "objects" and host.account(each).can_write]
    withdrawn = [each for each in reviews if each.stance == "withdrawn"]
    revoked = _revoke(repo, host, pull, base, withdrawn, objectors) if withdrawn or objectors else []
    if not (blocked or revoked):
        return []
    verdicts = _verdicts_on_head(repo, base, pull.head) if may_write(reviews) else []
    authors = {login.lower() for login in (pull.opened_by, *host.authors(pull))}
    people = _people_in_commits(repo, base, pull.head) | {name for each in verdicts for name in _writers(each)}
    approvals, approvers = list(revoked), []
    for each in reviews:
        if each.stance == "stale":
            approvals.append(Approval(each.login, "stale"))
        elif each.stance == "objects":
            approvals.append(Approval(each.login, "objects" if each in objectors else "outsider"))
        elif each.stance == "approves":
            account = host.account(each)
            if not account.can_write:
                approvals.append(Approval(each.login, "outsider"))
            elif each.login.lower() in authors or account.names & people:
                approvals.append(Approval(each.login, "author"))
            else:
                approvers.append(each)
    if approvers and not objectors:
        approvals += _review(repo, _actor(repo, host, approvers[0]), approvers[0], pull, verdicts)
    return approvals


def _actor(repo: Repo, host: Host, reviewer: Review) -> Actor:
    """CI writes the event, for the reviewer."""
    job = commits.identity(repo)
    return Actor(job.name, job.email, f"{host.name}:{reviewer.login.lower()}")


def _net_change(repo: Repo, base: str, head: str) -> dict[str, changes.Change]:
    fork_points = history.merge_bases(repo, [head], [base])
    return changes.between(repo, fork_points[0] if fork_points else None, head)


def _verdicts_on_head(repo: Repo, base: str, head: str) -> list[Event[Verdict]]:
    """Those that lead from a state of this branch to the head's content, newest first.

    A verdict on a commit in between is left out: the reviewer may never have seen that content.
    """
    net = _net_change(repo, base, head)
    states = {(change.path, change.before) for change in net.values()}
    states |= {(step.change.path, step.change.before) for step in changes.steps(repo, [head, f"^{base}"], net)}
    with contextlib.closing(EventIndex(repo)) as event_index, in_force(repo) as validity:
        edges = [edge for change in net.values() for edge in validity.verdict_index.arriving(change.path, change.after)]
        ids = {edge.verdict_id for edge in edges if not validity.revocation(edge.verdict_id)}
        events = [event_index.get(each, Verdict) for each in ids if event_index.find(each).type == Verdict.type]

    def ends_at_head(verdict: Verdict) -> bool:
        candidate = verdict.facts.candidate
        gated = [change for change in candidate.changes if change.path not in candidate.exempt]
        return all((each.path, each.before) in states and net[each.path].after == each.after for each in gated)

    return sorted((each for each in events if ends_at_head(each.body)), key=lambda each: each.clock, reverse=True)


def _people_in_commits(repo: Repo, base: str, head: str) -> set[str]:
    """The names and addresses of authors, committers and co-authors."""
    listed = repo.text("rev-list", "--no-commit-header", f"--format={_PEOPLE}", head, f"^{base}", "--")
    return {part.strip(" >").lower() for line in listed.splitlines() for part in line.split("<")}


def _writers(verdict: Event[Verdict]) -> set[str]:
    return {verdict.actor.email.lower(), *(author.lower() for author in verdict.body.facts.authors)}


def _review(
    repo: Repo, actor: Actor, reviewer: Review, pull: PullRequest, verdicts: list[Event[Verdict]]
) -> Iterator[Approval]:
    newest: dict[str, Event[Verdict]] = {}
    for verdict in verdicts:
        newest.setdefault(verdict.body.facts.candidate.digest(), verdict)
    waiting = [verdict for verdict in newest.values() if verdict.body.result is Result.NOT_PROVEN]
    if not waiting:
        yield Approval(reviewer.login, "no_verdict")
    for verdict in waiting:
        try:
            case = review.open_case(repo, actor, verdict.id)
            recorded = review.record(repo, actor, case, _reply(case, pull)).verdict
        except AgentOpsError as error:
            yield Approval(reviewer.login, "refused", problem=str(error))
        else:
            yield Approval(reviewer.login, "recorded", recorded.id)


def _reply(case: review.Case, pull: PullRequest) -> str:
    """The approval, in the form of a judge's answer."""
    reason = f"approved {pull.head} in {pull.url}"
    evidence = case.verdict.body.touched_paths()[:_CITED_PATHS]
    criteria = [{"id": each, "result": "PASS", "reason": reason, "evidence": evidence} for each in case.open]
    return msgspec.json.encode({"criteria": criteria}).decode()


def _revoke(
    repo: Repo, host: Host, pull: PullRequest, base: str, withdrawn: list[Review], objectors: list[Review]
) -> list[Approval]:
    """A recorded approval goes when it is taken back, or when any writer asks for changes."""
    no_longer = {_actor(repo, host, each).context: each for each in withdrawn}
    revoked = []
    for verdict in _recorded_from(repo, host, pull, base):
        if reviewer := no_longer.get(verdict.actor.context):
            reason = f"the approval in {pull.url} was withdrawn"
        elif objectors:
            reviewer, reason = objectors[0], f"changes were requested in {pull.url}"
        else:
            continue
        body = Revocation(verdict.id, reason, verdict.body.intent)
        revocation = ledger(repo).append(reason, body, _actor(repo, host, reviewer))
        revoked.append(Approval(reviewer.login, "revoked", revocation.id))
    return revoked


def _recorded_from(repo: Repo, host: Host, pull: PullRequest, base: str) -> list[Event[Verdict]]:
    """The PASSes that still count from approvals of this pull request. One of an earlier head may still cover it."""
    with contextlib.closing(EventIndex(repo)) as event_index, in_force(repo) as validity:
        paths = _net_change(repo, base, pull.head)
        ids = {edge.verdict_id for path in paths for edge in validity.verdict_index.recent(path, _RECENT_PASSES)}
        found = [event_index.find(each) for each in sorted(ids)]
        from_host = [each for each in found if each.type == Verdict.type and each.context.startswith(f"{host.name}:")]
        verdicts = [event_index.get(each.id, Verdict) for each in from_host if validity.counts(each.id)]
    return [each for each in verdicts if each.body.reviews and _answers_for(each.body, pull)]


def _answers_for(review: Verdict, pull: PullRequest) -> bool:
    """Its reasons end in the pull request's address. Only the number outlasts a renaming of the repository."""
    answers = [answer for judgement in review.facts.judgements[-1:] for answer in judgement.answers]
    return any(answer.reason.endswith(f"/{pull.number}") for answer in answers)
