"""Establishes the facts about a candidate and records the verdict that follows from them."""

import contextlib
import shlex

import msgspec
from msgspec.structs import replace

from agentops import intents, paths, policy
from agentops.errors import AgentOpsError
from agentops.events.council import Council
from agentops.events.evidence import Objection
from agentops.events.intent import Closure, Intent, Kind
from agentops.events.ledger import ledger
from agentops.events.rule import Lacks, decide, gaps, verdict_on, with_ideal_reviewer
from agentops.events.verdict import Facts, Result, Verdict
from agentops.evidence import candidates, checks, in_place, kinds, objections, reported
from agentops.evidence.candidates import CandidateSnapshot, Source
from agentops.evidence.changed_files import ChangedFiles
from agentops.evidence.checks import Check
from agentops.evidence.earlier_work import EarlierWork
from agentops.evidence.gather import Asked, Gatherer
from agentops.evidence.suite_runs import SuiteRunner
from agentops.evidence.workspaces import Workspace
from agentops.git.repo import Repo
from agentops.intents.intent_file import Draft
from agentops.judges import choice, packet, panel, rounds
from agentops.judges.choice import JudgeSpec
from agentops.judges.judge_files import JudgeFiles
from agentops.judges.running import run_judges
from agentops.policy import Policy
from agentops.process.progress import Progress
from agentops.scrub import scrub
from agentops.state import outputs
from agentops.state.event_index import EventIndex, Filter
from agentops.state.run_memory import RunMemory
from agentops.state.shown import Shown
from agentops.state.validity import Validity
from agentops.state.verdict_index import VerdictIndex
from agentops.store.append import Batch
from agentops.store.event import Actor, Event, fingerprint, short
from agentops.validation import hints, other_jobs
from agentops.validation.earlier_intents import EarlierIntents
from agentops.validation.known_facts import known_facts


class ValidationRequest(msgspec.Struct, frozen=True):
    """With a `title`, an intent is made on the spot, scoped to what changed. `fresh` trusts no remembered result.

    With `only`, uncommitted changes to other paths are left out. With a `report` of the checks from another job,
    nothing of the candidate is run.
    """

    intent: str | None = None
    title: str | None = None
    checks: tuple[str, ...] = ()
    source: Source = Source()
    judge: str | None = None
    fresh: bool = False
    council: panel.Panel | None = None
    report: str | None = None
    kind: Kind | None = None
    only: tuple[str, ...] = ()


class ValidationResult(msgspec.Struct, frozen=True):
    """`untracked` and `left_out` files are not part of the candidate. `outputs` are by failing test or suite.

    `command` validates the same job again. `tree` holds the candidate, if that is what would be committed next.
    """

    verdict: Event[Verdict]
    untracked: list[str] = []
    hints: list[str] = []
    council: Event[Council] | None = None
    left_out: list[str] = []
    outputs: dict[str, str] = {}
    command: str = "ao validate"
    tree: str | None = None


def validate(repo: Repo, actor: Actor, request: ValidationRequest, progress: Progress) -> ValidationResult:
    repo.require_work_tree()
    if request.report is not None and request.source.kind != "range":
        raise AgentOpsError("--checks-from needs --range")
    with contextlib.ExitStack() as stack:
        return _Validation(repo, actor, request, progress, stack).run()


def unrevised_intent(event_index: EventIndex, actor: Actor, prefix: str | None) -> Event[Intent]:
    intent = intents.resolve(event_index, actor, prefix)
    if revision := event_index.replaced_by(intent.id):
        raise AgentOpsError(f"intent {short(intent.id)} was revised; run: ao validate {short(revision.id)}")
    return intent


class _Validation:
    """All that can refuse the request comes before the first event is stored."""

    def __init__(
        self, repo: Repo, actor: Actor, request: ValidationRequest, progress: Progress, stack: contextlib.ExitStack
    ) -> None:
        self._repo = repo
        self._actor = actor
        self._request = request
        self._progress = progress
        self._stack = stack
        self._event_index = stack.enter_context(contextlib.closing(EventIndex(repo)))
        self._verdict_index = stack.enter_context(contextlib.closing(VerdictIndex(repo)))
        named = None if request.title is not None else unrevised_intent(self._event_index, actor, request.intent)
        self._snapshot = snapshot = self._take_candidate(named)
        self._reported = None if request.report is None else reported.parse(repo, snapshot, request.report)
        self._members = panel.members(repo, snapshot.policy, request.council) if request.council else []
        self._judge = self._members[0].first if self._members else choice.choose(repo, snapshot.policy, request.judge)
        commands = [each.check for each in named.body.criteria if each.check] if named else request.checks
        self._files = ChangedFiles(repo, snapshot, commands)
        self._intent = named or self._quick_intent()
        self._validity = Validity(self._verdict_index, snapshot.policy.own)
        self._earlier = EarlierWork(self._event_index, self._validity, self._files, self._intent)
        self._other_intents = EarlierIntents(self._earlier, actor)
        self._workspace = stack.enter_context(Workspace(repo, snapshot.policy.own, snapshot.head, progress))
        self._workspace.check_commands = commands
        memory = stack.enter_context(contextlib.closing(RunMemory(repo)))
        self._runner = SuiteRunner(self._workspace, memory, progress, fresh=request.fresh)
        self._hints: list[str] = []
        self._outputs: dict[str, str] = {}
        self._council: Council | None = None

    def run(self) -> ValidationResult:
        changed = [file.path for file in self._files.all]
        refuted = objections.refutations(self._event_index, self._validity, changed)
        earlier_objections = objections.follow(self._earlier.verdicts, refuted)
        facts = known_facts(self._earlier, self._other_intents, earlier_objections.open, self._validity, self._actor)
        if decide(facts).result is not Result.FAIL:
            facts = self._with_evidence(facts)
        if self._judge and _is_worth_judging(facts):
            history = packet.History(self._earlier, earlier_objections, refuted)
            facts = self._with_judgements(facts, self._judge, history)
        # A check that rewrites the very files that it checks has not checked the candidate.
        moved = self._runner.altered.union(self._snapshot.moved(self._repo)).intersection(changed)
        return self._record(replace(facts, moved=sorted(moved)))

    def _take_candidate(self, intent: Event[Intent] | None) -> CandidateSnapshot:
        repo, request = self._repo, self._request
        local_policy = policy.in_work_tree(repo) or Policy()
        scope = paths.Patterns(intent.body.scope) if intent else None
        is_left_out = other_jobs.left_out(self._event_index, intent, request.only)
        if request.source.kind == "work tree":
            in_place.prepare(repo, local_policy, scope or candidates.EVERYTHING, self._progress, is_left_out)
        return candidates.take(self._verdict_index, request.source, scope, is_left_out)

    def _quick_intent(self) -> Event[Intent]:
        request, title = self._request, self._request.title or ""
        criteria: list[tuple[str, str | None]] = [(title, check) for check in request.checks]
        scope = [paths.literal(change.path) for change in self._snapshot.candidate.changes]
        declared = request.kind or intents.kind_from_title(title)
        return intents.freeze(
            self._repo,
            self._actor,
            Draft(title, scope, criteria or [(title, None)]),
            kind=declared or kinds.inferred_kind(self._files, title, by_agent=bool(self._actor.agent)),
            kind_inferred=declared is None,
        )

    def _with_evidence(self, facts: Facts) -> Facts:
        wanted = self._wanted_checks(facts)
        if self._reported is not None:
            return reported.taken_over(facts, self._reported, wanted)
        body = self._intent.body
        words = [body.title, body.notes, *(text for c in body.criteria for text in (c.text, c.check) if text)]
        asked = Asked(
            facts.kind, wanted, words, self._other_intents.persons_checks(), self._other_intents.persons_tests()
        )
        gatherer = Gatherer(self._runner, self._files, asked)
        gatherer.gather()
        self._hints, self._outputs = gatherer.hints, gatherer.outputs
        facts = replace(facts, checks=gatherer.check_runs, evidence=gatherer.evidence)
        if decide(facts).result is Result.FAIL:
            return facts
        return replace(
            facts, objections=[replace(each, settled=self._is_settled(each, gatherer)) for each in facts.objections]
        )

    def _is_settled(self, objection: Objection, gatherer: Gatherer) -> bool:
        (verdict,) = [each.body for each in self._earlier.verdicts if each.id == objection.verdict]
        if objection.kind == "test":
            return gatherer.passes(objection, verdict.facts.candidate)
        # Only a command that was written in this clone is run unasked.
        if objection.kind == "check" and intents.made_here(self._repo, verdict.intent):
            criteria = self._event_index.get(verdict.intent, Intent).body.criteria
            own = checks.wanted(criteria, [], self._snapshot.policy.own)
            return any(gatherer.check_passes(check) for check in own if fingerprint(check.command) == objection.content)
        return False

    def _wanted_checks(self, facts: Facts) -> list[Check]:
        effective = self._snapshot.policy
        required = effective.required_for([change.path for change in facts.candidate.changes])
        return checks.wanted([*self._intent.body.criteria, *facts.inherited], required, effective.own)

    def _with_judgements(self, facts: Facts, judge: JudgeSpec, history: packet.History) -> Facts:
        names = [member.first.name for member in self._members] or [judge.name]
        given = packet.for_validation(self._intent, self._snapshot, facts, history, names)
        place = self._workspace.on_demand(self._snapshot.tree) if self._reported is None else None
        judge_files = self._stack.enter_context(JudgeFiles(self._repo, self._snapshot.tree, place))
        if self._request.council:
            run = rounds.CouncilRun(judge_files, self._members, self._progress)
            debate, digest = self._request.council.debate, facts.candidate.digest()
            self._council = rounds.deliberate(run, given, debate=debate, digest=digest)
            return replace(facts, judgements=rounds.judgements(self._council))
        replies = run_judges(judge_files, [(judge, given)], self._progress)
        return replace(facts, judgements=[reply.judgement for reply in replies])

    def _earlier_attempts(self) -> list[Event[Intent]]:
        """Each `ao validate -m TITLE` makes an intent. Those of the failed attempts would stay open for good."""
        if self._request.title is None:
            return []
        present, attempts = self._intent.body, []
        for intent_id in dict.fromkeys(verdict.body.intent for verdict in self._earlier.verdicts):
            if not self._event_index.latest(Filter([Intent.type], intent_id, open_only=True)):
                continue
            earlier = self._event_index.get(intent_id, Intent)
            # The scope and the kind follow the changes, so they may differ.
            alike = replace(earlier.body, scope=present.scope, kind=present.kind, kind_inferred=present.kind_inferred)
            if alike == present and earlier.actor.context == self._actor.context:
                attempts.append(earlier)
        return attempts

    def _record(self, facts: Facts) -> ValidationResult:
        repo, intent, snapshot = self._repo, self._intent, self._snapshot
        body = replace(verdict_on(intent.id, facts), cited=Shown(repo).for_intent(intent.id))
        attempts = self._earlier_attempts() if body.result is Result.PASS else []

        def add_events(batch: Batch) -> tuple[Event[Verdict], Event[Council] | None]:
            for attempt in attempts:
                batch.add(attempt.subject, Closure(attempt.id, f"the same work passed under intent {short(intent.id)}"))
            advice = batch.add(intent.subject, self._council) if self._council else None
            stored = replace(outputs.without_output(body), council=advice and advice.id)
            return batch.add(intent.subject, stored), advice

        verdict, advice = ledger(repo).append_batch(add_events, self._actor)
        outputs.keep(repo, verdict.id, outputs.Outputs([run.tail for run in facts.checks], self._outputs))
        self._verdict_index.refresh()  # So that the commit hook has nothing to catch up on.
        return ValidationResult(
            verdict=outputs.with_output(repo, verdict),
            untracked=snapshot.untracked,
            hints=hints.after(body, self._earlier, self._hints, self._outputs),
            council=advice,
            left_out=snapshot.left_out,
            outputs=self._outputs,
            command=_command(self._request),
            tree=None if snapshot.source.kind == "range" else snapshot.tree,
        )


def _command(request: ValidationRequest) -> str:
    words, source = ["ao", "validate"], request.source
    if request.intent:
        words.append(short(request.intent))
    if source.kind == "index":
        words.append("--staged")
    options = [("-m", request.title), ("--kind", request.kind), ("--base", source.base), ("--range", source.commits)]
    options += [("--check", check) for check in request.checks]
    options += [("--only", path) for path in request.only]
    for option, value in options:
        if value:
            words += [option, value]
    return scrub(shlex.join(words))


def _is_worth_judging(facts: Facts) -> bool:
    """A judge costs time and money, and cannot overrule what has already gone wrong."""
    ideal = with_ideal_reviewer(facts)
    if decide(ideal).result is Result.FAIL:
        return False
    return {gap.lacks for gap in gaps(ideal)} <= {Lacks.REQUIRED_BASIS} and all(facts.authors)
