import hashlib
import json

import pytest

from tests.interchange.test_export import digest, validator
from tests.world import data

VERDICT = {
    "schema_version": "verdict.v2",
    "acceptance_digest": "a" * 64,
    "subject_manifest_digest": "b" * 64,
    "author_context_id": "writer",
    "validator_context_id": "reader",
    "freshness_attestation": {"source": "runtime", "attester_identity": "runtime"},
    "verdict": "PASS",
    "criteria": [{"id": "c1", "result": "PASS", "evidence_refs": ["src/a.txt:1"], "reason": "token=abc123def456"}],
    "findings": [],
    "evidence_refs": ["src/a.txt:1"],
    "checked": ["src"],
    "not_checked": [],
    "validated_at": "2026-07-18T14:00:00+02:00",
}
# Spelled out as Go writes it: escapes for < > & and U+2028, and a whole float without its fraction.
PAYLOAD = (
    '{"schema_version":"agentops-sdlc-provenance.v1","from_id":"task-%d","from_type":"bead","to_id":"%s",'
    '"to_type":"commit","relation":"wasGeneratedBy","evidence_ref":"\\u003ca\\u003e \\u0026 é\\u2028",'
    '"trust_tier":"inferred","ts":"2026-06-15T10:49:22Z","degraded":true,"duration_s":%s}'
)


def sealed(**changes):
    verdict = VERDICT | changes
    return json.dumps(verdict | {"artifact_digest": digest(verdict)}, indent=1)


def provenance(commit="c" * 40):
    lines, previous = [], ""
    for number, seconds in enumerate(("12", "0.00005", "100")):
        payload = PAYLOAD % (number, commit, seconds)
        hashed = hashlib.sha256(payload.encode()).hexdigest()
        own = hashlib.sha256(f"{hashed}\n{previous}".encode()).hexdigest()
        chain = {"prev_hash": previous, "payload_hash": hashed, "hash": own, "bead_id": "unhashed", "rounds": 0}
        lines.append(json.dumps(json.loads(payload) | chain, ensure_ascii=False))
        previous = own
    return lines


def test_an_imported_pass_on_the_very_same_content_opens_no_gate(world):
    source, target = world.adopted(), world.adopted(name="bob")
    for clone in (source, target):
        clone.edit("src/a.txt", 1, "new")
    source.judged()
    source.ao("export", "--format", "verdict.v2", "--to", "../out")

    target.ao("import", "../out")
    assert target.events("--path", "src/a.txt")[0]["subject"].startswith("PASS")
    assert "never judged" in target.blocked("commit", "-am", "Imported")
    target.sneak()
    target.ao("gate", "range", "HEAD^..HEAD", code=1)
    target.ao("audit", code=1)
    assert target.ao("export", "--format", "in-toto").out == "" == target.git("log", target.tip(), "--grep=^Result:")


def test_a_verdict_is_imported_once_however_it_was_saved(repo):
    repo.write("clean.json", sealed())
    repo.write("windows.txt", "\ufeff" + sealed().replace("\n", "\r\n"))

    assert [(r["imported"], r["known"]) for r in repo.ao("import", "clean.json", "windows.txt", "--json").rows] == [
        (1, 0),
        (0, 1),
    ]
    event = repo.ao("export").rows[-1]
    assert event["time"] == "2026-07-18T12:00:00Z"
    assert event["body"]["answers"][0]["reason"] == "token=[redacted]"
    validator(repo.ao("export", "--schema").json).validate(event)


def test_a_bad_verdict_is_refused_by_file_and_line(repo):
    cases = {
        ":31: the content does not hash to its artifact_digest": sealed().replace("writer", "editor"),
        ":11: the key 'verdict' appears twice": sealed().replace('"verdict":', '"verdict": "FAIL", "verdict":'),
        ":31: Object contains unknown field `extra`": sealed(extra=1),
        ":33: not valid JSON: Extra data": sealed() + "\n{}",
        ":6: a PASS needs a validator who is not the author": sealed(validator_context_id="writer"),
        ":7: a PASS needs freshness_attestation": sealed(freshness_attestation=None),
        ":29: a PASS leaves nothing in not_checked": sealed(not_checked=["docs"]),
        ":12: a PASS needs criterion c": sealed(criteria=[{"id": "c", "result": "PASS", "evidence_refs": []}]),
        ":1: not valid JSON": sealed().replace("writer", "\\ud800"),
    }
    for number, text in enumerate(cases.values()):
        repo.write(f"bad/{number}.json", text)
    repo.write(f"bad/{'f' * 64}.json", sealed())
    before = repo.tip()

    said = repo.ao("import", "bad", code=2).err
    for number, cause in enumerate(cases):
        assert f"bad/{number}.json{cause}" in said
    assert "named after another digest" in said
    assert repo.tip() == before


def test_an_edited_intent_or_manifest_stops_its_verdict(world, repo):
    repo.edit("src/a.txt", 1, "new")
    repo.judged("Title")
    for kind, old in (("intents", "Title"), ("manifests", "src/a")):
        repo.ao("export", "--format", "verdict.v2", "--to", "../out")
        (file,) = (world.folder / "out" / kind / "sha256").iterdir()
        file.write_text(file.read_text().replace(old, "other"))
        assert f"{file.name}:1: " in repo.refused("import", "../out/verdicts")


def test_a_provenance_ledger_grows_and_is_found_by_commit(repo):
    lines = provenance(repo.git("rev-parse", "HEAD"))
    repo.write("ledger.jsonl", "\n".join(lines[:2]))
    assert repo.ao("import", "ledger.jsonl", "--json").json["imported"] == 2
    repo.write("ledger.jsonl", "\ufeff" + "\r\n\r\n".join(lines))

    assert "1 imported, 2 already there" in repo.ao("import", "ledger.jsonl").out
    assert "from bead task-2" in repo.ao("why", "HEAD").out


def test_a_broken_provenance_ledger_is_refused_whole_by_line(repo):
    one, two, three = provenance()
    for cause, lines in {
        ":2: the line does not hash": [one, two.replace("task-1", "task-9"), three],
        ":2: its prev_hash is not": [one, three],
        ":1: its hash does not follow": [one.replace(json.loads(one)["hash"], "0" * 64)],
        ":3: not valid JSON": [one, two, three[:50]],
    }.items():
        repo.write("ledger.jsonl", "\n".join(lines))
        assert f"ledger.jsonl{cause}" in repo.refused("import", "ledger.jsonl")


def test_the_originals_own_files_are_imported(repo):
    found = repo.ao("import", str(data("agentops", "verdicts")), str(data("agentops", "ledger.jsonl")), "--json").rows

    assert sum(each["imported"] for each in found) == 32
    (passed,) = repo.events("--path", "scripts/check-t0-evidence.py")
    assert passed["subject"].endswith("T0 reference-safety repair invocation exact intent")
    repo.ao("verify")


@pytest.mark.parametrize(
    "name",
    [
        "valid-pass-unicode-canonicalization",
        "valid-pass-line-separator-canonicalization",
        "invalid-duplicate-key-top-level",
    ],
)
def test_the_originals_contract_cases_get_their_answers(repo, name):
    case = json.loads(data("agentops", "contract-cases", f"{name}.json").read_text())
    repo.write(file := f"{case['filename_digest']}.json", case.get("raw") or json.dumps(case["artifact"]))

    ran = repo.ao("import", file, code=0 if case["expected"] == "valid" else 2)
    assert ("1 imported" in ran.out) == (case["expected"] == "valid")
