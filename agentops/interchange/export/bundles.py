"""Verdicts as the original AgentOps keeps them: a verdict.v2, its subject manifest and its intent."""

import contextlib
import functools
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from agentops import paths
from agentops.audit import verdicts
from agentops.events.intent import Intent
from agentops.events.rule import basis_from_tests, open_criteria
from agentops.events.verdict import Candidate, CheckRun, Facts, Result, Verdict
from agentops.git.blobs import Blobs
from agentops.git.changes import Change, blob_of
from agentops.git.repo import Repo
from agentops.interchange import verdict_v2 as v2
from agentops.interchange.export.selection import Exported, Skipped
from agentops.store.event import Body, Event

# Stands for the validator where no judge took part, and tests and checks decided.
CHECKS = "agentops:checks"
_KINDS = {"100644": "file", "100755": "file", "120000": "symlink"}


class Bundle(msgspec.Struct, frozen=True):
    id: str
    verdict: dict[str, Any]
    manifest: dict[str, Any]
    intent: str

    def save(self, folder: Path) -> Path:
        """Write the three files, and return the verdict's."""
        for name, content in (
            (v2.INTENTS.format(self.verdict["acceptance_digest"]), self.intent.encode()),
            (v2.MANIFESTS.format(self.verdict["subject_manifest_digest"]), v2.canonical(self.manifest) + b"\n"),
            (v2.VERDICTS.format(self.verdict["artifact_digest"]), v2.canonical(self.verdict) + b"\n"),
        ):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / name


class _Inexpressible(Exception):
    """The format has no way to say this, or the facts for it are gone."""


def bundles(repo: Repo, selected: Iterable[Exported | Skipped]) -> Iterator[Bundle | Skipped]:
    with contextlib.closing(Blobs(repo)) as blobs:

        @functools.lru_cache(maxsize=10_000)
        def digest_of(blob: str) -> str:
            if (content := blobs.read(blob)) is None:
                raise _Inexpressible("its content is not in this clone")
            return v2.sha256(content)

        for each in selected:
            if isinstance(each, Skipped):
                yield each
                continue
            try:
                yield _bundle(each, digest_of)
            except (_Inexpressible, msgspec.ValidationError) as error:
                yield Skipped(each.event.id, str(error))


def _bundle(exported: Exported, digest_of: Callable[[str], str]) -> Bundle:
    event, body = exported.event, exported.event.body
    assert isinstance(body, Verdict)
    if not (exported.intent and isinstance(exported.intent.body, Intent)):
        raise _Inexpressible("its intent is not in the ledger")
    manifest = _manifest(body.facts.candidate, digest_of)
    intent = _markdown(exported.intent.body)
    verdict = _verdict(event, body, v2.sha256(intent.encode()), manifest["canonical_manifest_digest"])
    # What goes out passes the checks that an import makes.
    msgspec.convert(manifest, v2.Manifest)
    for _, problem in v2.flaws_of_pass(msgspec.convert(verdict, v2.Verdict)):
        raise _Inexpressible(problem)
    return Bundle(event.id, verdict, manifest, intent)


def _manifest(candidate: Candidate, digest_of: Callable[[str], str]) -> dict[str, Any]:
    outside = set(candidate.outside)
    entries = [_entry(change, digest_of) for change in candidate.changes if change.path not in outside]
    entries.sort(key=lambda entry: entry["path"])
    manifest = {
        "schema_version": "subject-manifest.v1",
        "declared_roots": [entry["path"] for entry in entries] or ["."],
        "exclusions": sorted(outside),
        "entries": entries,
        "git_metadata": {"base": candidate.base},
    }
    return manifest | {"canonical_manifest_digest": v2.manifest_digest(manifest)}


def _entry(change: Change, digest_of: Callable[[str], str]) -> dict[str, Any]:
    try:
        path = paths.raw(change.path).decode()
    except UnicodeDecodeError as error:
        raise _Inexpressible("a manifest cannot hold a path that is not UTF-8") from error
    if change.after is None:
        return {"path": path, "kind": "deletion", "executable": False}
    if (mode := change.after.partition(" ")[0]) not in _KINDS:
        raise _Inexpressible("a manifest cannot hold a submodule")
    digest = digest_of(blob_of(change.after))
    return {"path": path, "kind": _KINDS[mode], "executable": mode == "100755", "digest": digest}


def _verdict(event: Event[Body], body: Verdict, acceptance: str, manifest: str) -> dict[str, Any]:
    facts, source = body.facts, f"agentops:{event.id}"
    judges = verdicts.answered(body)
    validator = ",".join(judge.context for judge in judges) if judges else CHECKS
    criteria = [_criterion(facts, name) for name in facts.criteria]
    findings = [(each.summary, each.evidence) for judge in judges for each in judge.findings]
    findings += [(reason, []) for reason in body.reasons]
    verdict = {
        "schema_version": "verdict.v2",
        "acceptance_digest": acceptance,
        "subject_manifest_digest": manifest,
        "author_context_id": ",".join(facts.authors) or None,
        "validator_context_id": validator or None,
        "freshness_attestation": {
            "source": "caller" if any(judge.independence != "started" for judge in judges) else "runtime",
            "attester_identity": source,
        },
        "verdict": body.result.value,
        "criteria": criteria,
        "findings": [
            {"id": f"f{number}", "summary": summary, "evidence_refs": [*filter(None, evidence)] or [source]}
            for number, (summary, evidence) in enumerate(findings, 1)
            if summary
        ],
        "evidence_refs": [source, *(f"basis:{basis}" for basis in body.bases()), *map(_check, facts.checks)],
        "checked": [each["id"] for each in criteria if each["result"] != Result.NOT_PROVEN],
        "not_checked": [each["id"] for each in criteria if each["result"] == Result.NOT_PROVEN],
        "validated_at": event.time,
    }
    return verdict | {"artifact_digest": v2.verdict_digest(verdict)}


def _criterion(facts: Facts, name: str) -> dict[str, Any]:
    runs = [run for run in facts.checks if run.criterion == name]
    answers = [answer for judge in facts.judgements for answer in judge.answers if answer.id == name]
    if any(run.outcome == "failed" for run in runs) or any(each.result is Result.FAIL for each in answers):
        result = Result.FAIL
    elif name in open_criteria(facts):
        result = Result.NOT_PROVEN
    else:
        result = Result.PASS
    evidence = [*map(_check, runs), *(cited for each in answers for cited in each.evidence if cited)]
    if name in facts.title_criteria and (basis := basis_from_tests(facts)):
        evidence += [f"basis:{basis}", *(f"test:red-to-green:{test}" for test in facts.evidence.red_to_green)]
    criterion = {"id": name, "result": result.value, "evidence_refs": evidence}
    if reason := "; ".join(each.reason for each in answers if each.reason):
        criterion["reason"] = reason
    return criterion


def _check(run: CheckRun) -> str:
    return f"check:{'red-to-green' if run.red_before and run.outcome == 'passed' else run.outcome}:{run.command}"


def _markdown(intent: Intent) -> str:
    def section(heading: str, items: list[str]) -> list[str]:
        return [f"## {heading}", "\n".join("- " + item.replace("\n", "\n  ") for item in items)] if items else []

    criteria = [
        f"{each.id}: {each.text}".rstrip() + (f"\n\n{textwrap.indent(each.check, '    ')}" if each.check else "")
        for each in intent.criteria
    ]
    sections = [
        *section("Criteria", criteria),
        *section("Scope", intent.scope),
        *section("Non-goals", intent.non_goals),
    ]
    return "\n\n".join(filter(None, [f"# {intent.title}", intent.notes, *sections])) + "\n"
