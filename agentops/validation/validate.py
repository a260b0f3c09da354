"""Establishes the facts about a candidate and records the verdict that follows from them."""

import contextlib

import msgspec

from agentops import paths, policy
from agentops.errors import AgentOpsError
from agentops.events.base import Actor, Event, short
from agentops.events.intent import Intent
from agentops.events.rule import decide, verdict_on
from agentops.events.verdict import Facts, Result, Verdict
from agentops.gate.standing import Standing
from agentops.git.repo import Repo
from agentops.ledger.append import append
from agentops.policy import Policy
from agentops.state.catalog import Catalog
from agentops.state.rulings import Rulings
from agentops.state.shown import Shown
from agentops.validation import candidates, in_place, intents, judges, packet
from agentops.validation.bench import Bench
from agentops.validation.candidates import Source, Taken
from agentops.validation.evidence import Evidence
from agentops.validation.intent_file import Draft
from agentops.validation.progress import Progress


class Request(msgspec.Struct, frozen=True):
    """With a `title`, an intent is made on the spot, scoped to what changed. `fresh` trusts no remembered result."""

    intent: str | None = None
    title: str | None = None
    checks: tuple[str, ...] = ()
    source: Source = Source()
    judge: str | None = None
    fresh: bool = False


class Outcome(msgspec.Struct, frozen=True):
    """`untracked` files lie outside the scope and were not judged."""

    verdict: Event[Verdict]
    untracked: list[str]
    hints: list[str]


def validate(repo: Repo, actor: Actor, request: Request, progress: Progress) -> Outcome:
    repo.require_work_tree()
    local_rules = policy.in_work_tree(repo) or Policy()
    with contextlib.closing(Catalog(repo)) as catalog, contextlib.closing(Rulings(repo)) as rulings:
        intent = _standing_intent(catalog, actor, request.intent) if request.title is None else None
        scope = paths.Patterns(intent.body.scope) if intent else None
        if request.source.kind == "work tree":
            in_place.prepare(repo, local_rules, scope or candidates.EVERYTHING, progress)
        taken = candidates.take(rulings, request.source, scope)
        chosen = judges.choose(taken.terms, request.judge)
        if intent is None:
            intent = intents.freeze(repo, actor, _quick_draft(request, taken))
            # What the checks leave lying around is not part of a candidate that is scoped to its own paths.
            taken = msgspec.structs.replace(taken, include=paths.Patterns(intent.body.scope))
        with Bench(repo, taken, progress) as bench:
            evidence = Evidence(bench, fresh=request.fresh)
            facts = _checked(
                _known_facts(rulings, actor, intent, taken), intent.body, bench, evidence, chosen is not None
            )
            # A judge costs time and money, and cannot overrule what has already gone wrong.
            if chosen and decide(facts).result is not Result.FAIL and all(r.outcome == "passed" for r in facts.checks):
                judgement = judges.judge(bench, chosen, packet.build(catalog, intent, taken, facts.checks))
                facts = msgspec.structs.replace(facts, judgements=[judgement])
            facts = msgspec.structs.replace(facts, moved=bench.moved())
            if not facts.moved:
                evidence.keep()
        body = msgspec.structs.replace(verdict_on(intent.id, facts), cited=Shown(repo).for_intent(intent.id))
        verdict = append(repo, actor, intent.subject, body)
        rulings.refresh()  # So that the commit hook has nothing to catch up on.
    hints = evidence.hints if verdict.body.result is Result.NOT_PROVEN else []
    return Outcome(verdict, taken.held.left_out if taken.held else [], hints)


def _standing_intent(catalog: Catalog, actor: Actor, prefix: str | None) -> Event[Intent]:
    intent = intents.resolve(catalog, actor, prefix)
    if revision := catalog.replaced_by(intent.id):
        raise AgentOpsError(f"intent {short(intent.id)} was revised; run: ao validate {short(revision.id)}")
    return intent


def _quick_draft(request: Request, taken: Taken) -> Draft:
    title = request.title or ""
    criteria: list[tuple[str, str | None]] = [(title, check) for check in request.checks]
    return Draft(title, [paths.literal(c.path) for c in taken.candidate.changes], criteria or [(title, None)])


def _known_facts(rulings: Rulings, actor: Actor, intent: Event[Intent], taken: Taken) -> Facts:
    """The facts that need no command to run."""
    digest = taken.candidate.digest()
    authors = {actor.context, *rulings.authors(digest), *([intent.actor.context] if intent.actor.agent else [])}
    only_exempt = len(taken.candidate.exempt) == len(taken.candidate.changes)
    return Facts(
        candidate=taken.candidate,
        authors=sorted(authors),
        criteria=[criterion.id for criterion in intent.body.criteria],
        require_judge=taken.terms.require_judge,
        standing_fail=None if only_exempt else Standing(rulings, taken.terms.own).judge_fail(digest),
    )


def _checked(facts: Facts, intent: Intent, bench: Bench, evidence: Evidence, has_judge: bool) -> Facts:
    if decide(facts).result is Result.FAIL:
        return facts
    terms = bench.taken.terms
    required = terms.required_for([change.path for change in facts.candidate.changes])
    wanted = in_place.checks_of(intent, required, terms.own)
    return msgspec.structs.replace(
        facts, checks=evidence.gather(wanted, need_red=not (has_judge or facts.require_judge))
    )
