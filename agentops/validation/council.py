"""Convenes a council on a change, an intent, files or a question, and records its advice."""

import contextlib
import os
import re

import msgspec
from msgspec.structs import replace

from agentops import documents, paths
from agentops.errors import AgentOpsError
from agentops.events.base import Actor, Event
from agentops.events.council import Advice, Council, Mode
from agentops.events.intent import Intent
from agentops.events.verdict import Facts, Verdict
from agentops.gate import trunks
from agentops.gate.standing import Standing
from agentops.git import signing, trees
from agentops.git.repo import Repo
from agentops.ledger.append import append
from agentops.state.catalog import Catalog, Filter
from agentops.state.rulings import Rulings
from agentops.validation import candidates, intents, packet, panel, recorded
from agentops.validation.bench import Bench
from agentops.validation.candidates import Source
from agentops.validation.deliberation import Sitting, deliberate
from agentops.validation.packet import Asked, Brief, Document, Packet
from agentops.validation.panel import Panel
from agentops.validation.progress import Progress
from agentops.validation.room import Room
from agentops.validation.terms import terms_for

MAX_QUESTION_CHARACTERS = 20_000
MAX_FILES = 100
_SOUND_CHANGE = "The change is correct, complete and safe to merge"
_SOUND_FILES = "The documents are correct, complete and fit for their purpose"


class Request(msgspec.Struct, frozen=True):
    """With no files, question or intent, it is about the change. A `source` says so in any case."""

    mode: Mode | None = None
    intent: str | None = None
    files: tuple[str, ...] = ()
    question: str = ""
    source: Source | None = None
    panel: Panel = Panel()


def aimed_at(request: Request, target: str) -> Request:
    """Take a word from the command line for a file, an intent or a question, in that order."""
    if not target.strip():
        raise AgentOpsError("the question is empty")
    if target == "-" or os.path.exists(target):
        return replace(request, files=(*request.files, target))
    if request.intent is None and re.fullmatch(r"[0-9a-fA-F]{4,64}", target):
        return replace(request, intent=target)
    if len(target.split()) == 1 and re.search(r"/|\.\w{1,5}\Z", target):
        raise AgentOpsError(f"cannot read {target}: there is no such file")
    return replace(request, question=target)


def convene(repo: Repo, actor: Actor, request: Request, progress: Progress) -> Event[Council]:
    repo.require_work_tree()
    if len(request.question) > MAX_QUESTION_CHARACTERS or len(request.files) > MAX_FILES:
        raise AgentOpsError(
            f"a council takes a question of {MAX_QUESTION_CHARACTERS:,} characters and {MAX_FILES} files"
        )
    request = replace(request, question=request.question.encode(errors="replace").decode())
    mode = request.mode or ("premortem" if request.intent and not request.source else "validate")
    on_change = request.source or (mode == "validate" and (request.intent or not (request.files or request.question)))
    if on_change and mode == "premortem":
        raise AgentOpsError("a premortem comes before the change, so it takes no --base, --staged or --range")
    with contextlib.closing(Catalog(repo)) as catalog:
        sit = _on_change if on_change else _on_papers
        title, council = sit(catalog, actor, request, mode, progress)
    return append(repo, actor, title if mode == "validate" else f"{mode}: {title}", council)


def premortem_of(catalog: Catalog, intent_id: str, standing: Standing | None = None) -> Event[Council] | None:
    """The premortem that decides for an intent: one that failed it, else the newest that a member answered."""
    found = catalog.select(Filter([Council.type], intent_id))
    held = [catalog.get(each.id, Council) for each in found if _counts(catalog, each.id, standing)]
    answered = [event for event in held if event.body.mode == "premortem" and event.body.answered]
    return min(answered, key=lambda event: event.body.result is not Advice.FAIL, default=None)


def with_premortem(facts: Facts, catalog: Catalog, intent_id: str, standing: Standing) -> Facts:
    held = premortem_of(catalog, intent_id, standing)
    failed = held is not None and held.body.result is Advice.FAIL
    return replace(facts, premortem=held and held.id, premortem_failed=failed)


def _counts(catalog: Catalog, council_id: str, standing: Standing | None) -> bool:
    """A signed verdict vouches for its premortem, so for one that will be signed, only the signers' word counts."""
    if not (standing and standing.policy.trust.signers and signing.wanted(catalog.repo)):
        return not catalog.replaced_by(council_id)
    commit = catalog.value("SELECT commit_id FROM events WHERE id = ?", council_id)
    revoked = any(map(standing.trusted, standing.rulings.revocations(council_id)))
    return not revoked and bool(signing.signed_by(catalog.repo, [commit], standing.policy.trust.signers))


def _on_change(catalog: Catalog, actor: Actor, request: Request, mode: Mode, progress: Progress) -> tuple[str, Council]:
    repo, source = catalog.repo, request.source or Source()
    # The branch's intent has nothing to do with a range of someone else's commits.
    current = source.kind != "range" and not request.question and catalog.current_intent(repo.branch(), actor.email)
    intent = intents.resolve(catalog, actor, request.intent) if request.intent or current else None
    with contextlib.closing(Rulings(repo)) as rulings:
        taken = candidates.take(rulings, source, paths.Patterns(intent.body.scope) if intent else None)
    seats = panel.seats(repo, taken.terms, request.panel)
    brief = packet.brief(intent) if intent else _brief(request.question or _SOUND_CHANGE)
    given = packet.build(catalog, brief, taken, [])
    given = replace(given, mode=mode, question=request.question, documents=_documents(repo, request.files))
    with Bench(repo, taken, progress) as bench, Room(repo, taken.tree, bench.candidate_folder) as room:
        sitting = Sitting(room, seats, progress)
        return brief.title, deliberate(sitting, given, debate=request.panel.debate, digest=taken.candidate.digest())


def _on_papers(catalog: Catalog, actor: Actor, request: Request, mode: Mode, progress: Progress) -> tuple[str, Council]:
    repo, head = catalog.repo, catalog.repo.head()
    given = _papers(catalog, actor, request, mode)
    tree = trees.snapshot(repo, candidates.EVERYTHING).tree
    terms = terms_for(repo, trunks.find(repo, trunks.remote_branches(repo), head), head, tree, local=True)
    seats = panel.seats(repo, terms, request.panel)
    with Room(repo, tree, lambda: repo.root) as room:
        return given.intent.title, deliberate(Sitting(room, seats, progress), given, debate=request.panel.debate)


def _papers(catalog: Catalog, actor: Actor, request: Request, mode: Mode) -> Packet:
    files = _documents(catalog.repo, request.files)
    names = [each.name for each in files]
    given = Packet(_brief(request.question or _SOUND_FILES), names, "", [], [], mode, request.question, files)
    if request.intent is None and (files or request.question):
        return replace(given, intent=replace(given.intent, title=request.question or ", ".join(names)))
    if request.intent is None and mode in ("duel", "research"):
        raise AgentOpsError(f"--mode {mode} needs a question, a file or an intent")
    named = request.intent or (_last_judged(catalog, actor) if mode == "postmortem" else None)
    intent = intents.resolve(catalog, actor, named)
    given = replace(given, intent=packet.brief(intent), earlier_findings=packet.earlier_findings(catalog, intent.id))
    return _with_history(catalog, intent, given) if mode == "postmortem" else given


def _last_judged(catalog: Catalog, actor: Actor) -> str | None:
    """By the time of a postmortem, the intent is often closed and its branch gone."""
    return next((each.intent for each in catalog.select(Filter([Verdict.type])) if each.email == actor.email), None)


def _with_history(catalog: Catalog, intent: Event[Intent], given: Packet) -> Packet:
    verdicts = packet.earlier_verdicts(catalog, intent.id)
    if not verdicts:
        raise AgentOpsError("a postmortem looks back on verdicts, and this intent has none; run: ao validate")
    lines = []
    for number, verdict in enumerate(reversed(verdicts), 1):
        lines += [f"attempt {number}: {verdict.result}", *(f"  {reason}" for reason in verdict.reasons)]
        lines += [f"  output of {run.command}:\n{run.tail}" for run in verdict.facts.checks if run.outcome != "passed"]
    last = verdicts[0].facts
    here = recorded.is_here(catalog.repo, last.candidate)
    return replace(
        given,
        paths=[*given.paths, *verdicts[0].touched_paths()],
        diff=recorded.tree_and_diff(catalog.repo, last.candidate)[1] if here else "",
        checks=last.checks,
        documents=[*given.documents, Document("verdicts", "\n".join(lines))],
    )


def _brief(criterion: str) -> Brief:
    return Brief("", criterion, [Asked("c1", criterion)])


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
