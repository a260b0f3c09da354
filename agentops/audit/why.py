"""Traces a path, an event or a commit to its intents, verdicts and learnings."""

import os
from typing import Literal

import msgspec

from agentops import paths, policy
from agentops.errors import AgentOpsError
from agentops.events.verdict import Revocation, Verdict, Waiver
from agentops.gate import decide, ranges, trunks
from agentops.gate.question import Question
from agentops.git import changes, history
from agentops.git.repo import Repo
from agentops.policy import Policy
from agentops.state.catalog import Catalog, Filter, Summary
from agentops.state.rulings import Rulings

_SHOWN_EVENTS = 30


class Coverage(msgspec.Struct, frozen=True, omit_defaults=True):
    """`rule` is exact, chained, carried, exempt, before adoption, merged or uncovered."""

    path: str
    rule: str
    by: list[Summary] = []
    reason: str | None = None


class Trace(msgspec.Struct, frozen=True):
    """For a path, `commit` is the last one that changed it. `events` are newest first."""

    kind: Literal["path", "event", "commit"]
    target: str
    commit: str | None
    coverage: list[Coverage]
    intents: list[Summary]
    events: list[Summary]


def why(repo: Repo, target: str) -> Trace:
    catalog = Catalog(repo)
    if not target:
        raise AgentOpsError("give a path, an event id or a commit")
    if not os.path.lexists(target):
        events, commit = catalog.matching(target) if len(target) > 3 else [], repo.lookup([f"{target}^{{commit}}"])[0]
        if events and commit:
            raise AgentOpsError(f"{target!r} is ambiguous: it starts the id of an event and of a commit")
        if events:
            return _of_event(catalog, catalog.find(target))
        if commit:
            coverage = coverage_of(catalog, commit)
            return _trace(
                catalog, "commit", commit, commit, coverage, [ruling for each in coverage for ruling in each.by]
            )
    return _of_path(catalog, target)


def coverage_of(catalog: Catalog, commit: str, only: paths.Patterns | None = None) -> list[Coverage]:
    """How each change of a commit is covered, under the policy that it was made under."""
    repo = catalog.repo
    parent = next(iter(history.parents(repo, commit)), None)
    changed = [path for path in changes.between(repo, parent, commit) if only is None or path in only]
    before = policy.at(repo, parent)
    rules = before or policy.at(repo, commit)
    published = [*filter(None, [repo.head()]), *trunks.remote_branches(repo).tips.values()] if rules else []
    question = ranges.of_commit(repo, commit, Question([], commit, published, rules or Policy()))
    question = msgspec.structs.replace(question, setup_is_free=bool(rules and not before), only=only)
    answer = decide.answer(Rulings(repo), question, "commit")
    found = {c.change.path: Coverage(c.change.path, c.rule, [catalog.find(i) for i in c.by]) for c in answer.covered}
    adopted_later = not rules and policy.at(repo, repo.head()) is not None
    for each in answer.uncovered:
        uncovered = Coverage(each.path, "uncovered", reason=each.reason)
        found[each.path] = Coverage(each.path, "before adoption") if adopted_later else uncovered
    free = "merged" if len(question.starts) > 1 else "exempt"
    return [found.get(path) or Coverage(path, free if question.policy.gates(path) else "exempt") for path in changed]


def _of_path(catalog: Catalog, name: str) -> Trace:
    repo = catalog.repo
    path, head = repo.relative(name), repo.head()
    last = next(iter(history.touching(repo, path, "--max-count=1", head)), None) if head else None
    events = list(catalog.select(Filter(path=path if path != "." else None), _SHOWN_EVENTS))
    if not (last or events or os.path.lexists(name)):
        raise AgentOpsError(f"{name!r} is no path, event id or commit that this repository knows")
    coverage = coverage_of(catalog, last, paths.Patterns([paths.literal(path)])) if last else []
    return _trace(catalog, "path", path, last, coverage, events)


def _of_event(catalog: Catalog, event: Summary) -> Trace:
    story = list(catalog.select(Filter(intent=event.intent), _SHOWN_EVENTS)) if event.intent else []
    revoked = catalog.replaced_by(event.id)
    return _trace(catalog, "event", event.id, None, [], [*filter(None, [revoked]), *story, event])


def _trace(
    catalog: Catalog,
    kind: Literal["path", "event", "commit"],
    target: str,
    commit: str | None,
    coverage: list[Coverage],
    events: list[Summary],
) -> Trace:
    revocations = (catalog.replaced_by(each.id) for each in events if each.type in (Verdict.type, Waiver.type))
    events = list(
        {each.id: each for each in (*(r for r in revocations if r and r.type == Revocation.type), *events)}.values()
    )
    named = dict.fromkeys(each.intent for each in (*(r for c in coverage for r in c.by), *events) if each.intent)
    return Trace(kind, target, commit, coverage, [found for i in named for found in catalog.matching(i)], events)
