"""The original AgentOps' verdicts. Each is read together with its intent and manifest, where those are at hand."""

import contextlib
import functools
import re
from pathlib import Path

from agentops import documents, paths
from agentops.errors import AgentOpsError
from agentops.events.imported import ImportedVerdict
from agentops.events.ledger import ledger
from agentops.events.verdict import Answer, Finding
from agentops.git.repo import Repo
from agentops.interchange import verdict_v2 as v2
from agentops.interchange.importers import ImportReport
from agentops.interchange.importers._strict_json import JsonDocument, declares
from agentops.state.event_index import EventIndex
from agentops.store.codec import MAX_TEXT_CHARACTERS
from agentops.store.event import Actor

MAX_CHARACTERS = 16 << 20
_DIGEST_IN_SUBJECT = 16
_COMPANION = ["checked; it is stored with the verdict that names it"]


def recognises(path: Path) -> bool:
    stored = path.is_file() and _named_by_digest(path) and path.suffix in (".json", ".intent")
    in_store = path.absolute().parent.parent.name in ("verdicts", "intents", "manifests")
    return (stored and in_store) or declares(path, "verdict.v2") or _is_manifest(path)


def run(repo: Repo, actor: Actor, path: Path) -> ImportReport:
    if path.suffix == ".intent":
        _intent(path, path.stem)
        return ImportReport(str(path), "intents", notes=_COMPANION)
    if _is_manifest(path):
        _manifest(path)
        return ImportReport(str(path), "manifests", notes=_COMPANION)
    verdict = _verdict(path)
    label = verdict.artifact_digest[:_DIGEST_IN_SUBJECT]
    with contextlib.closing(EventIndex(repo)) as event_index:
        earlier = event_index.load(event_index.mentioning(ImportedVerdict.type, label))
    if any(isinstance(each.body, ImportedVerdict) and each.body.digest == verdict.artifact_digest for each in earlier):
        return ImportReport(str(path), "verdicts", known=1)
    intent_file = _companion(path, v2.INTENTS, verdict.acceptance_digest)
    manifest_file = _companion(path, v2.MANIFESTS, verdict.subject_manifest_digest)
    acceptance = _intent(intent_file, verdict.acceptance_digest) if intent_file else ""
    body = _event(verdict, acceptance, _manifest(manifest_file).entries if manifest_file else [])
    title = acceptance.strip().partition("\n")[0].lstrip("# ")
    ledger(repo).append_batch(
        lambda batch: batch.add(f"{body.outcome} {label} {title}", body, verdict.validated_at.timestamp()), actor
    )
    missing = [name for name, file in (("intent", intent_file), ("manifest", manifest_file)) if not file]
    notes = [f"stored without its {' and '.join(missing)}: not found"] if missing else []
    return ImportReport(str(path), "verdicts", 1, notes=notes)


def _event(verdict: v2.Verdict, acceptance: str, entries: list[v2.Entry]) -> ImportedVerdict:
    attestation = verdict.freshness_attestation
    return ImportedVerdict(
        digest=verdict.artifact_digest,
        outcome=verdict.verdict,
        acceptance_digest=verdict.acceptance_digest,
        manifest_digest=verdict.subject_manifest_digest,
        answers=[Answer(each.id, each.result, each.reason, each.evidence_refs) for each in verdict.criteria],
        author=verdict.author_context_id,
        judge=verdict.validator_context_id,
        attester=attestation.attester_identity if attestation else None,
        findings=[Finding(each.summary, each.evidence_refs) for each in verdict.findings],
        evidence=verdict.evidence_refs,
        checked=verdict.checked,
        not_checked=verdict.not_checked,
        acceptance=acceptance[:MAX_TEXT_CHARACTERS],
        paths=[paths.spell(entry.path.encode()) for entry in entries],
    )


def _verdict(path: Path) -> v2.Verdict:
    document = JsonDocument(path, documents.read_text(str(path), MAX_CHARACTERS), v2.Verdict)
    _require_digest(path, document, "artifact_digest", v2.verdict_digest(document.plain))
    for key, problem in v2.flaws_of_pass(document.typed):
        raise document.refuse(key, problem)
    return document.typed


def _manifest(path: Path) -> v2.Manifest:
    document = JsonDocument(path, documents.read_text(str(path), MAX_CHARACTERS), v2.Manifest)
    _require_digest(path, document, "canonical_manifest_digest", v2.manifest_digest(document.plain))
    return document.typed


def _intent(path: Path, digest: str) -> str:
    text = documents.read_text(str(path))
    if digest not in _intent_digests(path, text):
        raise AgentOpsError(f"{path}:1: the intent does not hash to its name: it was edited")
    return text


def _intent_digests(path: Path, text: str) -> set[str]:
    """Of its bytes, and of its text: a checkout on Windows changes the line ends."""
    return {v2.sha256(path.read_bytes()), v2.sha256(text.encode())}


def _require_digest(
    path: Path, document: JsonDocument[v2.Verdict] | JsonDocument[v2.Manifest], key: str, due: str
) -> None:
    if document.plain[key] != due:
        raise document.refuse(key, f"the content does not hash to its {key}: it was edited")
    if _named_by_digest(path) and path.stem.lower() != due:
        raise document.refuse(key, f"the file is named after another digest than its own, {due}")


def _companion(verdict: Path, layout: str, digest: str) -> Path | None:
    stored = verdict.absolute().parent.parent.parent / layout.format(digest)
    return stored if stored.is_file() else _beside(verdict.parent).get(digest)


@functools.cache
def _beside(folder: Path) -> dict[str, Path]:
    """The intents and manifests in a folder, by digest."""
    found: dict[str, Path] = {}
    for file in filter(Path.is_file, sorted(folder.iterdir())):
        with contextlib.suppress(AgentOpsError):
            if file.suffix.lower() in (".md", ".intent"):
                found |= dict.fromkeys(_intent_digests(file, documents.read_text(str(file))), file)
            elif _is_manifest(file):
                found[_manifest(file).canonical_manifest_digest] = file
    return found


def _is_manifest(path: Path) -> bool:
    return declares(path, "subject-manifest.v1")


def _named_by_digest(path: Path) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{64}", path.stem))
