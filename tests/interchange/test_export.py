import hashlib
import json

import pytest
from blake3 import blake3
from jsonschema import Draft202012Validator
from referencing import Registry

from tests.world import data


def validator(schema):
    """With an empty registry, no reference is ever fetched."""
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema, registry=Registry())


def digest(document, *without):
    kept = {key: value for key, value in document.items() if key not in without}
    text = json.dumps(kept, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def judged(repo):
    """A FAIL, a NOT_PROVEN, a PASS by a check and a PASS by a judge on every kind of change."""
    repo.edit("docs/guide.md", 1, "wrong")
    repo.judged("Wrong", judge="no", code=1)
    repo.git("checkout", ".")
    repo.edit("src/a.txt", 1, "done")
    repo.ao("validate", "-m", "Weak", "--check", "true", code=3)
    repo.ao("validate", "-m", "Checked", "--check", "grep -q done src/a.txt")
    repo.commit()
    repo.write("src/café.sh", "#!/bin/sh\n", executable=True)
    repo.sh("ln -s a.txt src/link && rm src/b.txt")
    repo.verdict = repo.judged("Café \u2028 日本語")["id"]
    repo.commit()
    return repo


def test_lines_hold_every_event_parents_first_with_ids_that_can_be_checked(world, ann):
    clone = world.clone("bob")
    for each in (ann, clone):
        each.land("src/a.txt", 1, f"By {each.path.name} \u2028")
        each.ao("sync")
    events = validator(clone.ao("export", "--schema").json)

    seen = []
    for line in clone.ao("export").out.split("\n")[:-1]:
        events.validate(event := json.loads(line))
        assert event["id"] == blake3(("{" + line.partition(",")[2]).encode()).hexdigest()
        assert set(event["parents"]) <= set(seen)
        seen.append(event["id"])
    assert seen[::-1] == [each["id"] for each in clone.events()]
    assert not events.is_valid(event | {"type": "verdict", "body": {}})
    assert not events.is_valid(event | {"id": "short"})
    assert "\\\\A" not in clone.ao("export", "--schema", "--json").out


def test_verdict_v2_is_valid_against_the_originals_schemas(judged):
    bundles = judged.ao("export", "--format", "verdict.v2").rows
    assert len(bundles) == 4
    for key, name in (("verdict", "verdict.v2"), ("manifest", "subject-manifest.v1")):
        schema = validator(json.loads(data("agentops", "schemas", f"{name}.schema.json").read_text()))
        for bundle in bundles:
            schema.validate(bundle[key])


def test_verdict_v2_files_are_bound_by_their_digests_and_import_again(world, judged):
    written = judged.ao("export", "--format", "verdict.v2", "--to", "../out", "--json").json["verdicts"]
    verdicts = [json.loads((judged.path / name).read_text()) for name in written]
    assert [each["verdict"] for each in verdicts] == ["FAIL", "NOT_PROVEN", "PASS", "PASS"]
    assert verdicts[2]["validator_context_id"] == "agentops:checks"

    last, out = verdicts[-1], world.folder / "out"
    manifest = json.loads((out / f"manifests/sha256/{last['subject_manifest_digest']}.json").read_text())
    intent = (out / f"intents/sha256/{last['acceptance_digest']}.intent").read_bytes()
    assert written[-1].endswith(f"verdicts/sha256/{digest(last, 'artifact_digest')}.json")
    assert last["acceptance_digest"] == hashlib.sha256(intent).hexdigest()
    assert last["subject_manifest_digest"] == digest(manifest, "canonical_manifest_digest", "git_metadata")
    assert manifest["entries"] == [
        {"path": "src/b.txt", "kind": "deletion", "executable": False},
        {
            "path": "src/café.sh",
            "kind": "file",
            "executable": True,
            "digest": hashlib.sha256(b"#!/bin/sh\n").hexdigest(),
        },
        {"path": "src/link", "kind": "symlink", "executable": False, "digest": hashlib.sha256(b"a.txt").hexdigest()},
    ]
    other = world.adopted(name="bob")
    assert sum(each["imported"] for each in other.ao("import", str(out), "--json").rows) == 4
    assert "imported-verdict" in other.ao("why", "src/café.sh").out


def test_in_toto_statements_name_the_judged_blobs(judged):
    (statement,) = judged.ao("export", "--format", "in-toto", judged.verdict[:8]).rows

    assert set(statement) == {"_type", "subject", "predicateType", "predicate"}
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [
        {"name": name, "digest": {"gitBlob": judged.git("rev-parse", f"HEAD:{name}")}}
        for name in ("src/café.sh", "src/link")
    ]
    predicate = statement["predicate"]
    assert predicate["result"] == "PASS"
    assert predicate["intent"]["title"].startswith("Café")
    assert judged.ao("export", "--format", "in-toto", predicate["intent"]["id"]).rows == [statement]


def test_a_criterion_that_its_basis_meets_is_exported_with_that_basis(repo):
    repo.edit("docs/guide.md", 1, "Reworded")
    repo.judged("docs: reword", judge="none")

    (criterion,) = repo.ao("export", "--format", "verdict.v2").json["verdict"]["criteria"]
    assert criterion == {"id": "c1", "result": "PASS", "evidence_refs": ["basis:inert"]}


def test_a_deletion_vouches_for_no_blob(repo):
    repo.sh("rm src/a.txt")
    repo.ao("waive", "-m", "Unused")

    (statement,) = repo.ao("export", "--format", "in-toto").rows
    assert statement["predicateType"].endswith(":waiver:v1")
    assert [list(each["digest"]) for each in statement["subject"]] == [["sha256"]]


@pytest.mark.parametrize("form", ["verdict.v2", "in-toto"])
def test_a_pass_that_no_longer_stands_is_not_exported(repo, form):
    repo.edit("src/a.txt", 1, "revoked")
    revoked = repo.judged()["id"]
    repo.ao("revoke", revoked, "-m", "Wrong")
    repo.edit("src/a.txt", 1, "voided")
    repo.judged()
    repo.judged(judge="no", code=1)

    ran = repo.ao("export", "--format", form)
    assert len(ran.rows) == 1
    assert '"PASS"' not in ran.out
    assert "voided by a judge's FAIL" in ran.err
    assert "cannot be exported: revoked" in repo.refused("export", "--format", form, revoked)


def test_a_manifest_is_never_made_up_for_content_that_is_gone(repo):
    repo.edit("src/a.txt", 1, "never committed")
    verdict = repo.judged()["id"]
    repo.sh("git checkout -q . && git prune")

    assert "not in this clone" in repo.refused("export", "--format", "verdict.v2", verdict)


def test_bad_requests_are_refused(repo):
    assert "cannot hold" in repo.refused("export", "--format", "in-toto", repo.events()[0]["id"])
    assert "--to goes with" in repo.refused("export", "--to", "out")
    assert "no event has the id" in repo.refused("export", "nothing")


@pytest.mark.parametrize("form", ["in-toto", "verdict.v2"])
def test_a_pass_that_the_trunks_policy_refuses_is_not_exported_from_a_looser_branch(ann, form):
    ann.sh("git branch loose")
    ann.land("src/a.txt", 1, "Judged")
    verdict = ann.events("--type", "verdict")[0]["id"]
    ann.set_policy('[[validate.required]]\nrun = "true"')
    ann.sh("git push -q && git switch -q loose")

    assert "short of what the policy asks for" in ann.refused("export", "--format", form, verdict)


def test_an_empty_folder_name_writes_nothing(judged):
    assert "--to is empty" in judged.ao("export", "--format", "verdict.v2", "--to", "", code=2).err
    assert not (judged.path / "verdicts").exists()
