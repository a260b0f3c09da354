"""The facts about a candidate that need no command to run."""

from agentops import paths
from agentops.events.evidence import Objection, RequiredBasis
from agentops.events.intent import Kind
from agentops.events.verdict import Facts
from agentops.evidence import file_names, kinds, titles
from agentops.evidence.changed_files import ChangedFiles, Role
from agentops.evidence.earlier_work import EarlierWork
from agentops.git import authors, history
from agentops.judges.council import with_premortem
from agentops.policy import POLICY_FILE
from agentops.runtimes import identity
from agentops.state.validity import Validity
from agentops.store.event import Actor
from agentops.validation.earlier_intents import EarlierIntents, is_just_the_title


def known_facts(
    earlier: EarlierWork, other_intents: EarlierIntents, objections: list[Objection], validity: Validity, actor: Actor
) -> Facts:
    files, intent = earlier.files, earlier.intent
    candidate, effective = files.snapshot.candidate, files.snapshot.policy
    gated = [file.path for file in files.all if not file.exempt]
    by_agent = bool(actor.agent or intent.actor.agent) or _agent_wrote_it(earlier)
    inherited = other_intents.inherited_criteria() if by_agent else []
    kind = kinds.effective_kind(files, intent.body, by_agent=by_agent)
    declared_change = None
    if by_agent and _is_only_claimed(kind, files):
        by_its_own_title = titles.contradicts_a_refactor(intent.body.title)
        declared_change = intent.id if by_its_own_title else other_intents.declared_change()
    facts = Facts(
        candidate=candidate,
        authors=_authors(earlier, validity, actor),
        criteria=[criterion.id for criterion in (*intent.body.criteria, *inherited)],
        require_judge=effective.require_judge,
        standing_fail=_standing_fail(files, objections, validity) if gated else None,
        require_premortem=any(each.validate.require_premortem for each in effective.gates),
        kind="change" if declared_change else kind,
        declared_change=declared_change,
        by_agent=by_agent,
        title_criteria=[each.id for each in intent.body.criteria if is_just_the_title(each, intent.body)],
        inherited=inherited,
        content=files.content,
        objections=objections,
        changes_policy=POLICY_FILE in gated,
        controls=[path for path in gated if file_names.controls_the_gate(path)],
        required_bases=_required_bases(files, gated),
    )
    return with_premortem(facts, earlier.event_index, intent.id, validity)


def _is_only_claimed(kind: Kind, files: ChangedFiles) -> bool:
    """Whether the kind is the author's word for changed code, which nothing in the code proves."""
    return kind in ("refactor", "chore") and bool(files.having(Role.CODE, Role.DATA))


def _agent_wrote_it(earlier: EarlierWork) -> bool:
    """A person who validates an agent's work again does not become its author by that."""
    return any(each.actor.agent and each.body.facts.content == earlier.files.content for each in earlier.verdicts)


def _authors(earlier: EarlierWork, validity: Validity, actor: Actor) -> list[str]:
    files, intent = earlier.files, earlier.intent
    found = {actor.context, *validity.verdict_index.authors(files.snapshot.candidate.digest())}
    if actor.agent:
        found |= identity.contexts_of(files.repo)
    if intent.actor.agent:
        found.add(intent.actor.context)
    snapshot = files.snapshot
    if snapshot.source.kind == "range":
        commits = history.commits(files.repo, "--no-merges", f"{snapshot.candidate.base}..{snapshot.head}", "--")
        found |= authors.of_commits(files.repo, commits)
    for each in earlier.verdicts:
        if each.body.facts.content == files.content:
            found.update(each.body.facts.authors)
    return sorted(found)


def _standing_fail(files: ChangedFiles, objections: list[Objection], validity: Validity) -> str | None:
    """A judge's FAIL on these changes, or on changes that differ from them only inertly."""
    if exact := validity.judge_fail(files.snapshot.candidate.digest()):
        return exact
    same = [each.verdict for each in objections if each.kind == "finding" and each.content == files.content]
    return same[0] if same else None


def _required_bases(files: ChangedFiles, gated: list[str]) -> list[RequiredBasis]:
    """For each entry of `[[gate.require]]`, the first path that it applies to."""
    entries = dict.fromkeys(each for policy in files.snapshot.policy.gates for each in policy.gate.require)
    found = []
    for entry in entries:
        patterns = paths.Patterns(entry.paths)
        if matching := [path for path in gated if path in patterns]:
            found.append(RequiredBasis(matching[0], list(entry.basis)))
    return found
