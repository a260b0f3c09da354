"""Traces a path, a line, a commit, an event or an item to its intents, verdicts, commits and learnings."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from agentops import __version__
from agentops.audit import trace_tree
from agentops.audit.coverage import AuditedCommit, Auditor, Coverage, Coverages, CoverageStatus, described
from agentops.errors import AgentOpsError, IncompleteHistory
from agentops.events.imported import ImportedLink
from agentops.events.learning import Learning
from agentops.events.verdict import Result, Verdict, Waiver
from agentops.events.work import ItemEdit
from agentops.git import blame, graph, history
from agentops.git.changes import blob_of
from agentops.git.graph import CommitNode
from agentops.git.repo import Repo
from agentops.state.event_index import EventIndex, Filter, Summary
from agentops.state.items import Items
from agentops.state.memo import Memo
from agentops.state.verdict_index import VerdictIndex
from agentops.state.verdict_reads import Reads, RecordingVerdictIndex
from agentops.store.event import Body, Event, fingerprint

# A trace is read by a person, and takes the same time however long the history is.
_NEWEST = 3
_INTENTS_OF_AN_ITEM = 10
_EVENTS = 20
_LANDING_TRIES = 20


class Trace(msgspec.Struct, frozen=True):
    """`coverage` is that of `commit`: for a path, the last one that changed it. `more`: older work is left out.

    `line` is the text of the line that was asked about. `shallow` says that the clone lacks commits that belong here.
    """

    kind: Literal["path", "line", "event", "commit", "item"]
    target: str
    commit: str | None
    coverage: list[Coverage]
    commits: list[AuditedCommit]
    intents: list[Summary]
    tree: list[trace_tree.Node]
    more: bool = False
    line: str | None = None
    shallow: bool = False


class _Answer(msgspec.Struct, frozen=True):
    """What the gate said of some commits, and what it read of the verdict index for that."""

    found: dict[str, Coverages]
    revision: int
    reads: Reads


class _Auditor(Auditor):
    verdict_index: RecordingVerdictIndex

    def __init__(self, event_index: EventIndex, tip: str, only: Sequence[str] = ()) -> None:
        super().__init__(event_index, tip, only=only, verdict_index=RecordingVerdictIndex(event_index.repo))


def why(repo: Repo, target: str) -> Trace:
    if not target:
        raise AgentOpsError("give a path, an event id, a commit or an item")
    repo = repo.at_one_moment()
    with contextlib.closing(EventIndex(repo)) as event_index:
        if not os.path.lexists(target):
            # Compilers and editors add a column.
            place = re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?:?", target)
            if place and (trace := _of_line(event_index, place[1], int(place[2]))):
                return trace
            events = event_index.matching(target) if len(target) > 3 else []
            commit = None if "\n" in target else repo.lookup([f"{target}^{{commit}}"])[0]
            if events and commit:
                raise AgentOpsError(f"{target!r} is ambiguous: it starts the id of an event and of a commit")
            if events:
                return _of_event(event_index, event_index.find(target))
            if commit:
                return _of_commit(event_index, commit)
        if trace := _of_path(event_index, target) or _of_item(event_index, target):
            return trace
    raise AgentOpsError(f"{target!r} is no path, event id or commit that this repository knows, and no item")


def _of_commit(event_index: EventIndex, commit: str) -> Trace:
    repo, head = event_index.repo, event_index.repo.head()
    tip = head if head and history.is_ancestor(repo, commit, head) else commit
    commits = _covered(_Auditor(event_index, tip), graph.walk(repo, [commit], "-1"))
    links = [event_index.find(each) for each in event_index.mentioning(ImportedLink.type, commit)]
    intents, tree = trace_tree.build(event_index, [*_grants(commits), *links], commits)
    return Trace("commit", commit, commit, commits[0].changes, commits, intents, tree)


def _of_path(event_index: EventIndex, name: str) -> Trace | None:
    repo = event_index.repo
    path, head = repo.relative(name), repo.head()
    nodes = graph.walk(repo, [head], f"-{_NEWEST}", touching=[path]) if head else []
    # The commit at the edge of a shallow clone seems to add every file.
    shallow = any(node.id in repo.shallow for node in nodes)
    nodes = [node for node in nodes if node.id not in repo.shallow]
    events, more = event_index.latest_on(path, _EVENTS)
    if not (nodes or shallow or events or os.path.lexists(name)):
        return None
    commits = _covered(_Auditor(event_index, head, only=[path]), nodes) if head and nodes else []
    recent = list(dict.fromkeys(each.intent or each.id for each in events))[:_NEWEST]
    shown = [each for each in events if each.type == Learning.type or (each.intent or each.id) in recent]
    intents, tree = trace_tree.build(event_index, [*_grants(commits), *shown], commits, among=recent)
    last, coverage = (commits[0].id, commits[0].changes) if commits else (None, [])
    return Trace(
        "path", path, last, coverage, commits, intents, tree, more or len(shown) < len(events), shallow=shallow
    )


def _of_line(event_index: EventIndex, name: str, number: int) -> Trace | None:
    repo = event_index.repo
    path = repo.relative(name)
    origin = blame.origin_of_line(repo, path, number)
    if origin is None:
        return None
    head = repo.head()
    shallow = origin.commit in repo.shallow
    commits = []
    if origin.commit and head and not shallow:
        commits = _covered(_Auditor(event_index, head, only=[origin.path]), graph.walk(repo, [origin.commit], "-1"))
        grants = _grants(commits)
        blocking = [event_index.find(each.blocked_by) for each in commits[0].changes if each.blocked_by]
        events = _adding(event_index, grants, origin) or [*grants, *blocking]
    else:
        recent, _ = event_index.latest_on(path, _EVENTS)
        events = _adding(event_index, recent, origin)[:1]
    intents, tree = trace_tree.build(event_index, events, commits)
    commit, coverage = (commits[0].id, commits[0].changes) if commits else (None, [])
    return Trace("line", f"{path}:{number}", commit, coverage, commits, intents, tree, False, origin.text, shallow)


def _adding(event_index: EventIndex, events: list[Summary], origin: blame.Origin) -> list[Summary]:
    """The verdicts and waivers whose change added such a line, as far as this clone has their content."""

    def occurrences(state: str | None) -> int:
        content = event_index.repo.read(blob_of(state)) if state else None
        return (content or b"").decode(errors="replace").splitlines().count(origin.text)

    with contextlib.closing(VerdictIndex(event_index.repo)) as verdict_index:
        return [
            event
            for event in events
            for change in verdict_index.changes(event.id)
            if change.path == origin.path and occurrences(change.after) > occurrences(change.before)
        ]


def _of_event(event_index: EventIndex, event: Summary) -> Trace:
    (body,) = (each.body for each in event_index.load([event.id]))
    # A revocation, or a word on a learning, belongs to the trace of what it is about.
    about = [found for key in ("target", "learning") for found in event_index.matching(getattr(body, key, ""))]
    events = [*about, event]
    if isinstance(body, ItemEdit) and (trace := _of_item(event_index, body.item)):
        return trace
    commits = _landings(event_index, events)
    return Trace("event", event.id, None, [], commits, *trace_tree.build(event_index, events, commits))


def _of_item(event_index: EventIndex, name: str) -> Trace | None:
    from agentops.items.items import key_of

    try:
        key = key_of(event_index.repo, name)
    except AgentOpsError:
        return None
    with contextlib.closing(Items(event_index.repo)) as items:
        known, every = items.get(key), items.intents(key)
        if not (known or every):
            return None
        events = [event_index.find(intent) for intent in every[:_INTENTS_OF_AN_ITEM]]
        commits = _landings(event_index, events)
        intents, tree = trace_tree.build(event_index, events, commits)
        tree = tree or [trace_tree.item_node(items, key)]
    return Trace("item", key, None, [], commits, intents, tree, len(every) > len(events))


def _grants(commits: list[AuditedCommit]) -> list[Summary]:
    return [grant for commit in commits for change in commit.changes for grant in change.by]


def _covered(auditor: _Auditor, nodes: list[CommitNode]) -> list[AuditedCommit]:
    with contextlib.closing(auditor.verdict_index):
        return described(nodes, _remembered(auditor, nodes))


def _remembered(auditor: _Auditor, nodes: list[CommitNode]) -> dict[str, Coverages]:
    """The search for a carried verdict is slow. Its answer holds until a branch moves or an event bears on it."""
    repo, verdict_index = auditor.repo, auditor.verdict_index
    key = fingerprint([[node.id for node in nodes], auditor.only])
    stamp = fingerprint((__version__, auditor.tip, repo.head(), auditor.branches, sorted(repo.shallow))).encode()
    # Read before the answer is worked out, so that an event which arrives meanwhile is looked at next time.
    revision = verdict_index.revision()
    with contextlib.closing(Memo(repo)) as memo:
        if (known := memo.get("coverage", key) or b"").startswith(stamp):
            with contextlib.suppress(msgspec.DecodeError):
                answer = msgspec.json.decode(known.removeprefix(stamp), type=_Answer)
                if answer.revision == revision or verdict_index.finds_the_same(answer.reads):
                    return answer.found
        found = auditor.alone(nodes)
        # Where a shallow clone ends, each commit's own answer is all that can be given.
        with contextlib.suppress(IncompleteHistory):
            found = _settled(auditor, found)
        if any(
            each.reason or each.span or each.rule == "carried"
            for changes in found.values()
            for each in changes.values()
        ):
            memo.put("coverage", key, stamp + msgspec.json.encode(_Answer(found, revision, verdict_index.reads())))
    return found


def _settled(auditor: Auditor, found: dict[str, Coverages]) -> dict[str, Coverages]:
    """`found` is newest first. A range may reach past it on both sides."""
    flagged = [
        c for c, each in found.items() if any(change.status is CoverageStatus.UNCOVERED for change in each.values())
    ]
    if not flagged:
        return found

    from agentops.audit import covering_ranges

    for commit in flagged:
        later = history.commits(auditor.repo, "--ancestry-path", "--topo-order", auditor.tip, f"^{commit}", "--")
        newest = later[-covering_ranges.REACH :][0] if later else commit
        found = found | covering_ranges.settle(
            auditor, {commit: found[commit]}, [newest, f"-{3 * covering_ranges.REACH}"]
        )
    return found


def _landings(event_index: EventIndex, events: Iterable[Summary]) -> list[AuditedCommit]:
    """The commits that rest on these events, or on the latest verdicts of their intents."""
    wanted = [each.id for each in events if each.type == Waiver.type or each.result == Result.PASS]
    for intent in dict.fromkeys(each.intent for each in events if each.intent):
        passes = (each for each in event_index.select(Filter([Verdict.type], intent)) if each.result == Result.PASS)
        wanted += [each.id for each in passes][:_NEWEST]
    found: dict[str, AuditedCommit] = {}
    for event in event_index.load(list(dict.fromkeys(wanted))):
        on_this_branch = _resting_on(event_index, event, "HEAD")
        for commit in on_this_branch or _resting_on(event_index, event, "--branches", "--remotes"):
            known = found.get(commit.id, commit).changes
            found[commit.id] = msgspec.structs.replace(
                commit, changes=list({c.path: c for c in (*known, *commit.changes)}.values())
            )
    return list(found.values())


def _resting_on(event_index: EventIndex, event: Event[Body], *tips: str) -> list[AuditedCommit]:
    """Asks the gate about the first commits that touched the event's paths after its base."""
    body = event.body
    if not isinstance(body, Verdict | Waiver):
        return []
    repo, candidate = event_index.repo, body.candidate if isinstance(body, Waiver) else body.facts.candidate
    left = {change.path: change for change in candidate.changes if change.path not in candidate.exempt}
    bases = [base for base in repo.lookup(filter(None, (candidate.base, candidate.fork_point))) if base]
    after = [f"^{base}" for base in bases] or [f"--since={event.time}"]
    touched = graph.walk(repo, [*tips, *after], "--topo-order", touching=list(left)[:100]) if left else []
    if not touched:
        return []
    auditor = _Auditor(event_index, touched[0].id, only=list(left))
    found = []
    for node in [node for node in reversed(touched) if node.id not in repo.shallow][:_LANDING_TRIES]:
        (commit,) = _covered(auditor, [node])
        resting = [change for change in commit.changes if any(grant.id == event.id for grant in change.by)]
        if resting:
            found.append(commit)
        for change in resting:
            if not change.span or change.span.endswith(node.id):
                left.pop(change.path, None)
        if not left:
            break
    return found
