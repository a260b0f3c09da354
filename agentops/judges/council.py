"""Convenes a council on a change, an intent, files or a question, and records its advice."""

import contextlib
import os
import re

import msgspec
from msgspec.structs import replace

from agentops import documents, intents, paths
from agentops.errors import AgentOpsError
from agentops.events.council import Advice, Council, Mode
from agentops.events.intent import Intent
from agentops.events.learning import Learning
from agentops.events.ledger import ledger
from agentops.events.verdict import Facts, Verdict
from agentops.evidence import candidates, recorded
from agentops.evidence.candidates import Source
from agentops.evidence.effective_policy import effective_policy_for
from agentops.evidence.workspaces import Workspace
from agentops.git import signing, trees
from agentops.git.repo import Repo
from agentops.judges import packet, panel, pull_requests
from agentops.judges.judge_files import JudgeFiles
from agentops.judges.packet import Document, Packet, PacketCriterion, PacketIntent
from agentops.judges.panel import Panel
from agentops.judges.rounds import CouncilRun, deliberate
from agentops.process.progress import Progress
from agentops.state import own_intents, trunks
from agentops.state.event_index import EventIndex, Filter
from agentops.state.validity import Validity, in_force
from agentops.state.verdict_index import VerdictIndex
from agentops.store.event import Actor, Event, short

MAX_QUESTION_CHARACTERS = 20_000
MAX_FILES = 100
_SOUND_CHANGE = "The change is correct, complete and safe to merge"
_SOUND_FILES = "The documents are correct, complete and fit for their purpose"


class CouncilRequest(msgspec.Struct, frozen=True):
    """With no files, question or intent, it is about the change. A `source` says so in any case."""

    mode: Mode | None = None
    intent: str | None = None
    files: tuple[str, ...] = ()
    question: str = ""
    source: Source | None = None
    panel: Panel = Panel()


def aimed_at(request: CouncilRequest, target: str) -> CouncilRequest:
    """Take a word from the command line for a file, an intent or a question, in that order."""
    if not target.strip():
        raise AgentOpsError("the question is empty")
    if target == "-" or os.path.exists(target):
        return replace(request, files=(*request.files, target))
    if pull_requests.names_a_pull_request(target):
        return replace(request, question=target)
    if request.intent is None and re.fullmatch(r"[0-9a-fA-F]{4,64}", target):
        return replace(request, intent=target)
    if len(target.split()) == 1 and re.search(r"/|\.\w{1,5}\Z", target):
        raise AgentOpsError(f"cannot read {target}: there is no such file")
    return replace(request, question=target)


def convene(repo: Repo, actor: Actor, request: CouncilRequest, progress: Progress) -> Event[Council]:
    repo.require_work_tree()
    if len(request.question) > MAX_QUESTION_CHARACTERS or len(request.files) > MAX_FILES:
        raise AgentOpsError(
            f"a council takes a question of {MAX_QUESTION_CHARACTERS:,} characters and {MAX_FILES} files"
        )
    request = replace(request, question=request.question.encode(errors="replace").decode())
    mode = request.mode or ("premortem" if request.intent and not request.source else "validate")
    if mode == "validate" and request.question and not request.source:
        request = replace(request, source=pull_requests.source_for(repo, request.question))
    on_change = request.source or (mode == "validate" and (request.intent or not (request.files or request.question)))
    if on_change and mode == "premortem":
        raise AgentOpsError("a premortem comes before the change, so it takes no --base, --staged or --range")
    with contextlib.closing(EventIndex(repo)) as event_index:
        ask = _on_change if on_change else _on_documents
        title, council = ask(event_index, actor, request, mode, progress)
    return ledger(repo).append(title if mode == "validate" else f"{mode}: {title}", council, actor)


def premortem_of(event_index: EventIndex, intent_id: str, validity: Validity | None = None) -> Event[Council] | None:
    """The premortem that decides for an intent: one that failed it, else the newest that a member answered."""
    found = event_index.select(Filter([Council.type], intent_id))
    held = [event_index.get(each.id, Council) for each in found if _counts(event_index, each.id, validity)]
    answered = [event for event in held if event.body.mode == "premortem" and event.body.answered]
    return min(answered, key=lambda event: event.body.result is not Advice.FAIL, default=None)


def with_premortem(facts: Facts, event_index: EventIndex, intent_id: str, validity: Validity) -> Facts:
    held = premortem_of(event_index, intent_id, validity)
    failed = held is not None and held.body.result is Advice.FAIL
    return replace(facts, premortem=held and held.id, premortem_failed=failed)


def proposed_learnings(event: Event[Council], intent_id: str | None) -> list[Learning]:
    source = f"postmortem {short(event.id)}"
    return [
        Learning(each.text, [paths.literal(path) for path in each.paths], intent_id, source=source)
        for each in event.body.proposals
        if each.kind == "learning"
    ]


def _counts(event_index: EventIndex, council_id: str, validity: Validity | None) -> bool:
    """A signed verdict vouches for its premortem, so for one that will be signed, only the signers' word counts."""
    if validity is None:
        with in_force(event_index.repo) as events:
            return events.revocation(council_id) is None
    if not signing.wanted(event_index.repo):
        return validity.revocation(council_id) is None
    return validity.counts(council_id) and validity.is_trusted(council_id)


def _on_change(
    event_index: EventIndex, actor: Actor, request: CouncilRequest, mode: Mode, progress: Progress
) -> tuple[str, Council]:
    repo, source = event_index.repo, request.source or Source()
    # The branch's intent has nothing to do with a range of someone else's commits.
    current = source.kind != "range" and not request.question and own_intents.current(event_index)
    intent = intents.resolve(event_index, actor, request.intent) if request.intent or current else None
    with contextlib.closing(VerdictIndex(repo)) as verdict_index:
        snapshot = candidates.take(verdict_index, source, paths.Patterns(intent.body.scope) if intent else None)
    members = panel.members(repo, snapshot.policy, request.panel)
    criterion = request.question if pull_requests.asks_something(request.question) else _SOUND_CHANGE
    brief = packet.brief(intent) if intent else _brief(criterion)
    given = packet.build(event_index, brief, snapshot)
    given = replace(given, mode=mode, question=request.question, documents=_documents(repo, request.files))
    with (
        Workspace(repo, snapshot.policy.own, snapshot.head, progress) as workspace,
        JudgeFiles(repo, snapshot.tree, workspace.on_demand(snapshot.tree)) as judge_files,
    ):
        run = CouncilRun(judge_files, members, progress)
        return brief.title, deliberate(run, given, debate=request.panel.debate, digest=snapshot.candidate.digest())


def _on_documents(
    event_index: EventIndex, actor: Actor, request: CouncilRequest, mode: Mode, progress: Progress
) -> tuple[str, Council]:
    repo, head = event_index.repo, event_index.repo.head()
    given = _documents_packet(event_index, actor, request, mode)
    tree = trees.snapshot(repo, candidates.EVERYTHING).tree
    effective = effective_policy_for(
        repo, trunks.find(repo, trunks.remote_branches(repo), head), head, tree, local=True
    )
    members = panel.members(repo, effective, request.panel)
    if mode == "validate" and not request.files:
        progress.note("the members get the question and the files, and no diff; for a change, add --base or --range")
    with JudgeFiles(repo, tree, lambda: (repo.root, {})) as judge_files:
        return given.intent.title, deliberate(
            CouncilRun(judge_files, members, progress), given, debate=request.panel.debate
        )


def _documents_packet(event_index: EventIndex, actor: Actor, request: CouncilRequest, mode: Mode) -> Packet:
    files = _documents(event_index.repo, request.files)
    names = [each.name for each in files]
    given = Packet(_brief(request.question or _SOUND_FILES), names, "", [], [], mode, request.question, files)
    if request.intent is None and (files or request.question):
        return replace(given, intent=replace(given.intent, title=request.question or ", ".join(names)))
    if request.intent is None and mode in ("duel", "research"):
        raise AgentOpsError(f"--mode {mode} needs a question, a file or an intent")
    named = request.intent or (_last_judged(event_index, actor) if mode == "postmortem" else None)
    intent = intents.resolve(event_index, actor, named)
    given = replace(
        given, intent=packet.brief(intent), earlier_findings=packet.earlier_findings(event_index, intent.id)
    )
    return _with_history(event_index, intent, given) if mode == "postmortem" else given


def _last_judged(event_index: EventIndex, actor: Actor) -> str | None:
    """By the time of a postmortem, the intent is often closed and its branch gone."""
    return next((each.intent for each in event_index.select(Filter([Verdict.type])) if each.email == actor.email), None)


def _with_history(event_index: EventIndex, intent: Event[Intent], given: Packet) -> Packet:
    verdicts = [each.body for each in packet.earlier_verdicts(event_index, intent.id)]
    if not verdicts:
        raise AgentOpsError("a postmortem looks back on verdicts, and this intent has none; run: ao validate")
    lines = []
    for number, verdict in enumerate(reversed(verdicts), 1):
        lines += [f"attempt {number}: {verdict.result}", *(f"  {reason}" for reason in verdict.reasons)]
        lines += [f"  output of {run.command}:\n{run.tail}" for run in verdict.facts.checks if run.outcome != "passed"]
    last = verdicts[0].facts
    here = recorded.is_here(event_index.repo, last.candidate)
    return replace(
        given,
        paths=[*given.paths, *verdicts[0].touched_paths()],
        diff=recorded.tree_and_diff(event_index.repo, last.candidate)[1] if here else "",
        checks=last.checks,
        documents=[*given.documents, Document("verdicts", "\n".join(lines))],
    )


def _brief(criterion: str) -> PacketIntent:
    return PacketIntent("", criterion, [PacketCriterion("c1", criterion)])


def _documents(repo: Repo, files: tuple[str, ...]) -> list[Document]:
    found = [Document(_name(repo, file), documents.read_text(file)) for file in dict.fromkeys(files)]
    if empty := [each.name for each in found if not each.text.strip()]:
        raise AgentOpsError(f"{empty[0]} is empty")
    return found


def _name(repo: Repo, file: str) -> str:
    """A file outside the repository goes by its bare name, which tells the ledger nothing about this machine."""
    try:
        return "stdin" if file == "-" else repo.relative(file)
    except AgentOpsError:
        return paths.from_native(os.path.basename(file))
