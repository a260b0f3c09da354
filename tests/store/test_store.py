"""The store as another program uses it."""

import os
import re
import sys
from pathlib import Path

import pytest

from agentops.api import Actor, AgentOpsError, Body, Projection, Store
from agentops.store.seal import Seal
from tests.world import PROJECT


class Deployment(Body, frozen=True):
    type = "acme.deployment"

    environment: str


class Score(Body, frozen=True):
    """Its fields have the names that mean something in the ledger."""

    type = "verdict"

    result: int
    intent: list[str] = []


class Settings(Body, frozen=True):
    type = "acme.settings"
    verbatim = frozenset({"version"})

    values: dict[str, str]
    limit: float | None = None
    version: str = ""


class Subjects(Projection):
    name = "subjects"
    schema = "CREATE TABLE subjects (subject TEXT PRIMARY KEY)"

    def fold(self, db, event, commit):
        db.execute("INSERT OR IGNORE INTO subjects VALUES (?)", (event.subject,))


def deployments(clone, **options):
    return Store(clone.path, **{"ref": "refs/acme/deployments", "types": [Deployment]} | options)


def test_the_tutorial_runs_and_prints_what_it_says(world):
    clone = world.plain()
    world.here.git("init", "-q", "--bare", "origin.git")
    clone.git("remote", "add", "origin", "../origin.git")
    page = (PROJECT / "docs/reference/store.md").read_text()
    program, printed = ("".join(re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("python", "text"))

    assert clone.run(sys.executable, "-c", program).out == printed


def test_clones_that_wrote_apart_end_with_the_same_events_in_the_same_order(world, ann):
    ours, theirs = deployments(ann), deployments(world.clone("bob", init=False))
    ours.append("One", Deployment("staging"))
    theirs.append("Two", Deployment("production"))
    for store in (ours, theirs, ours):
        store.sync()

    assert sorted(event.subject for event in ours.events()) == ["One", "Two"]
    assert list(ours.events(Deployment)) == list(theirs.events(Deployment))
    assert ours.verify().ok
    assert Subjects(ours).rows("SELECT * FROM subjects ORDER BY 1") == [("One",), ("Two",)]


def test_a_mirrored_projection_notices_rot_that_leaves_no_trace(world, monkeypatch):
    class Mirrored(Subjects):
        mirrored = True

    store = deployments(world.plain())
    store.append("Sound", Deployment("staging"))
    projection = Mirrored(store)
    projection.refresh()
    projection.close()
    monkeypatch.setattr(Seal, "is_intact", lambda seal: all(map(os.path.exists, seal._files)))
    file = Path(projection.file)
    file.write_bytes(file.read_bytes().replace(b"Sound", b"Found"))

    assert Mirrored(store).rows("SELECT * FROM subjects") == [("Sound",)]


def test_events_whose_parents_lie_far_ahead_in_the_walk_are_valid(world, monkeypatch):
    monkeypatch.setattr("agentops.store.read._AHEAD", 1)
    clone = world.plain()
    store = deployments(clone)
    store.append_all([(f"First {number}", Deployment("staging")) for number in range(8)])
    aside = store.tip()
    clone.git("update-ref", "refs/acme/deployments", f"{aside}~6")
    store.append_all([("Second", Deployment("staging"))] * 2)
    store.join(aside)

    report = store.verify()

    assert (report.ok, report.events) == (True, 11)


def test_stores_in_one_repository_do_not_meet(world, ann):
    first, second = deployments(ann), deployments(ann, ref="refs/acme/deployments-old")
    ledger_before = ann.tip()
    first.append("First", Deployment("staging"))
    second.append("Second", Deployment("staging"))

    assert [first.sync().sent, second.sync().sent, first.sync().sent] == [1, 1, 0]
    assert Subjects(first).rows("SELECT * FROM subjects") == [("First",)]
    assert Subjects(second).rows("SELECT * FROM subjects") == [("Second",)]
    assert ann.tip() == ledger_before
    assert world.origin.tip() == ""


def test_the_store_gives_no_meaning_to_the_names_that_the_ledger_uses(world):
    store = deployments(world.plain(), types=[Score], actor=Actor("Robot", "robot@example.com", "nightly"))
    event = store.append("Scored", Score(7, ["fast"]))

    assert list(store.events(Score)) == [event]
    assert event.actor.context == "nightly"


def test_a_validator_also_judges_what_others_wrote_and_an_unknown_type_fails_nothing(world):
    def staging_only(event):
        if event.body.environment != "staging":
            raise ValueError("only staging")

    clone = world.plain()
    lax = deployments(clone, types=[Deployment, Score])
    lax.append_all([("Good", Deployment("staging")), ("Bad", Deployment("moon")), ("New", Score(1))])
    strict = deployments(clone, validators={Deployment: staging_only})

    report = strict.verify()
    assert [each.problem for each in report.invalid] == ["only staging"]
    assert len(report.unreadable) == 1
    assert Subjects(lax).value("SELECT count(*) FROM subjects") == 3
    assert Subjects(strict).rows("SELECT * FROM subjects") == [("Good",)]


def test_mistakes_in_a_program_are_named(world):
    class Nameless(Body, frozen=True):
        pass

    class Twin(Deployment, frozen=True):
        pass

    clone = world.plain()
    for cause, mistake in {
        "not a full ref name": lambda: deployments(clone, ref="deployments"),
        "reserved": lambda: deployments(clone, ref="refs/agentops/ledger"),
        "checked out": lambda: deployments(clone, ref="refs/heads/main"),
        "must be a list": lambda: deployments(clone, types=Deployment),
        "Score is not among": lambda: deployments(clone).events(Score),
        "needs a name and a schema": lambda: Projection(deployments(clone)),
        "no number inf": lambda: deployments(clone, types=[Settings]).append("Far", Settings({}, float("inf"))),
        "needs a type name": lambda: deployments(clone, types=[Nameless]),
        "both have the type name": lambda: deployments(clone, types=[Deployment, Twin]),
        "not a subclass of Body": lambda: deployments(clone, types=[dict]),
        "not among the types": lambda: deployments(clone).append("Score", Score(1)),
        "Expected `str`": lambda: deployments(clone).append("Number", Deployment(7)),
    }.items():
        with pytest.raises(AgentOpsError, match=cause):
            mistake()
    assert clone.git("for-each-ref", "refs/acme") == ""


def test_a_dictionary_is_scrubbed_by_its_keys_too(world):
    token = "ghp_" + "a1" * 18
    given = {token: "kept", "password": "hunter2Xy9!zq", "version": token, "caf\udce9": "kept"}
    stored = deployments(world.plain(), types=[Settings]).append("Set", Settings(given, version=token)).body

    assert stored.values == {
        "[redacted]": "kept",
        "password": "[redacted]",
        "version": "[redacted]",
        "caf\\udce9": "kept",
    }
    assert stored.version == token


@pytest.mark.parametrize("content", ["main", "main:src/a.txt", "empty commit"])
def test_a_ref_that_holds_something_else_is_never_touched_here_or_on_the_remote(team, content):
    ann, ref = team.ann, "refs/acme/deployments"
    if content == "empty commit":
        content = ann.git("commit-tree", "-m", "Another tool's", ann.open().empty_tree)
    ann.sh(f"git update-ref {ref} {content} && git push -q origin {ref}")
    before, ours, theirs = ann.git("rev-parse", ref), deployments(ann), deployments(team.join("bob"))
    theirs.append("Fine here", Deployment("staging"))

    for attempt in (
        lambda: ours.append("No", Deployment("staging")),
        lambda: ours.sync(recover=True),
        theirs.sync,
        lambda: theirs.sync(recover=True),
    ):
        with pytest.raises(AgentOpsError, match="choose another ref"):
            attempt()
    assert ann.git("rev-parse", ref) == before
    assert team.origin.git("rev-parse", ref) == before
