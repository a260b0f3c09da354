"""What plain git commands do to the ledger, and the hosts and remotes that it travels through."""

import shutil

import pytest

from agentops.events.ledger import BORROWED_VARIABLE, LEDGER_BRANCH, ledger, start_fetching, stop_fetching
from agentops.git import remotes
from tests.world import LEDGER, tool

ONLY_BRANCHES = '#!/bin/sh\ncase "$1" in refs/heads/*|refs/tags/*) ;; *) echo "only branches"; exit 1;; esac\n'


def test_a_plain_fetch_brings_the_teams_events_and_later_ones_come_after_them(team):
    ann, bob = team.ann, team.join("bob")
    bob.git("fetch", "--prune")
    bob.note("bob early")
    for text in ("ann 1", "ann 2"):
        ann.note(text)
    ann.store.sync()

    bob.git("pull")
    assert set(bob.notes()) == {"bob early", "ann 1", "ann 2"}
    assert bob.store.unpublished("origin") == 1
    bob.note("bob late")
    assert bob.notes()[-1] == "bob late"
    bob.store.sync()
    assert len(team.published()) == 4


def test_after_a_plain_pull_a_teammates_work_is_covered(world, ann):
    ann.ao("sync")
    bob = world.clone("bob")
    ann.land("src/a.txt", 1, "judged")
    ann.git("push")
    bob.git("pull", "origin", "main")
    assert "first run: git fetch" in bob.ao("audit", "HEAD^..HEAD", code=1).err
    bob.git("pull")
    assert bob.ao("why", "HEAD").err == ""
    assert bob.ao("gate", "range", "HEAD^..HEAD", "--json").json["covered"]


@pytest.mark.parametrize("remote_has_ledger", [True, False])
@pytest.mark.parametrize("refspec", ["+refs/agentops/*:refs/agentops/*", "+refs/*:refs/*"])
def test_no_fetch_drops_an_event_even_if_git_then_collects_garbage(team, refspec, remote_has_ledger):
    ann, expected = team.ann, {"ours 1", "ours 2"}
    ann.note("ours 1")
    if remote_has_ledger:
        bob = team.join("bob")
        bob.note("theirs")
        bob.store.sync()
        expected.add("theirs")
    ann.note("ours 2")

    ann.git("fetch", "--prune", "--update-head-ok", "origin", refspec)
    ann.sh("git reflog expire --expire=now --all && git gc -q --prune=now")

    assert set(ann.notes()) == expected
    ann.git("fetch", "origin", "main")
    assert set(ann.notes()) == expected
    ann.store.sync()
    assert set(team.published()) == expected


def test_a_mirror_keeps_its_own_events(team):
    team.ann.note("theirs")
    team.ann.store.sync()
    mirror = team.join("mirror", "--mirror")
    mirror.note("ours")
    mirror.git("remote", "update", "--prune")
    assert mirror.notes() == ["theirs", "ours"]


def test_events_that_a_person_took_off_the_ref_stay_off_until_recovered(team):
    ann = team.ann
    ann.note("public")
    ann.store.sync()
    ann.note("private")
    ann.git("update-ref", LEDGER, f"{LEDGER}^")
    ann.sh("git fetch && git reflog expire --expire=now --all")

    ann.store.sync()
    assert team.published() == ["public"]
    assert "ao sync --recover" in ann.ao("verify").out
    ann.store.sync(recover=True)
    assert team.published() == ["public", "private"]


def test_a_fetch_whose_traces_are_all_gone_is_taken_for_a_person_and_can_be_undone(team):
    """This leaves the same files as the test above. Publishing cannot be taken back, so it is not guessed at."""
    ann = team.ann
    ann.note("published")
    ann.store.sync()
    ann.note("unpublished")
    ann.sh(f"git fetch origin +{LEDGER}:{LEDGER} && git reflog expire --expire=now --all && git prune && git fetch")

    assert "ao sync --recover" in ann.ao("verify").out
    ann.store.sync(recover=True)
    assert team.published() == ["published", "unpublished"]


def test_a_shallow_fetch_hides_no_event_and_the_next_sync_completes_it(team):
    ann, bob = team.ann, team.join("bob")
    for text in ("one", "two"):
        ann.note(text)
    ann.store.sync()
    bob.store.sync()
    bob.git("fetch", "--depth=1")
    assert bob.notes() == ["one", "two"]

    for text in ("three", "four"):
        ann.note(text)
    ann.store.sync()
    bob.git("fetch", "--depth=1")
    bob.note("five")
    bob.store.sync()
    assert len(bob.notes()) == 5
    assert len(team.published()) == 5


def test_the_refspecs_follow_the_teams_remote_and_removal_leaves_the_config_as_it_was(team):
    ann = team.ann
    stop_fetching(ann.open())
    before = ann.read(".git/config")
    for _ in range(2):
        start_fetching(ann.open())
    assert len(remotes.fetch_refspecs(ann.open(), "origin")) == 3
    stop_fetching(ann.open())
    assert ann.read(".git/config") == before

    start_fetching(ann.open())
    ann.sh("git remote rename origin upstream && git remote add origin ../fork.git")
    assert remotes.team_remote(ann.open()) == "upstream"


def test_the_teams_remote_is_the_one_that_the_trunk_pulls_from(world, team):
    bob = world.clone("bob", "--origin", "company", init=False)
    bob.git("remote", "add", "backup", "../backup.git")
    assert remotes.team_remote(bob.open()) == "company"
    bob.git("remote", "add", "origin", "../fork.git")
    start_fetching(bob.open())
    assert remotes.team_remote(bob.open()) == "company"


def test_a_host_that_takes_only_branches_holds_the_ledger_on_one(team):
    team.origin.write("hooks/update", ONLY_BRANCHES, executable=True)
    ann, bob = team.ann, team.join("bob", "--single-branch")
    ann.note("ann")
    assert LEDGER_BRANCH in ann.store.sync().repairs[0]

    bob.git("fetch")
    assert bob.notes() == ["ann"]
    bob.note("bob")
    assert bob.store.sync().repairs == []
    assert bob.store.unpublished("origin") == 0
    assert team.published() == ["ann", "bob"]
    assert team.origin.notes() == ["ann", "bob"]
    assert team.origin.git("for-each-ref", "refs/agentops") == ""


def test_borrowed_events_count_for_one_command_and_leave_nothing_behind(world, team):
    team.ann.note("team")
    team.ann.store.sync()
    shutil.copytree(team.origin.path, world.folder / "fork.git")
    stranger = team.join("stranger")
    stranger.note("fork")
    stranger.store.sync("../fork.git")

    borrowed = {BORROWED_VARIABLE: team.ann.ao("sync", "--borrow", "../fork.git").out.strip()}
    assert "fork" in team.ann.ao("log", **borrowed).out
    ledger(team.ann.open().with_env(**borrowed)).sync()

    assert team.ann.notes() == ["team"]
    assert team.published() == ["team"]


def test_no_hook_runs_in_our_own_git_calls(world, team):
    world.install(tool("git", "conda/bin"))
    ann, trace = team.ann, world.folder / "ran"
    ann.write(".git/hooks/reference-transaction", f"#!/bin/sh\necho file >>{trace}\n", executable=True)
    ann.git("config", "hook.spy.command", f"echo config >>{trace} #")
    for event in ("reference-transaction", "pre-push", "post-index-change", "pre-auto-gc"):
        ann.git("config", "--add", "hook.spy.event", event)

    ann.note("one")
    ann.store.append_all([(event.subject, event.body) for event in ann.store.events()] * 2)
    ann.store.sync()
    ann.store.sync(recover=True)
    assert not trace.exists()
    ann.git("branch", "other")
    assert set(trace.read_text().split()) == {"file", "config"}


@pytest.mark.slow
def test_a_guarded_server_that_takes_only_branches_gates_by_the_ledger_on_its_branch(world, ann):
    world.origin.write("hooks/update", ONLY_BRANCHES, executable=True)
    world.guard_origin()
    ann.land("src/a.txt", 1, "judged")
    assert "takes only branches" in ann.run("git", "push").err

    ann.edit("src/a.txt", 20, "unjudged")
    ann.sneak()
    ann.blocked("push", "--no-verify")
    assert "cannot be deleted" in ann.blocked("push", "--no-verify", "origin", f":{LEDGER_BRANCH}")


def test_a_fresh_clone_says_that_it_has_no_ledger_yet(world):
    ann = world.team()
    ann.land("src/a.txt", 1, "judged")
    ann.git("push", "-q")
    bob = world.clone("bob", init=False)
    for command in ("why src/a.txt", "search judged", "log", "review --list", "gate range HEAD^..HEAD"):
        assert "no ledger yet" in bob.ao(*command.split(), code=None).err, command
    bob.ao("sync", "--fetch")
    assert "no ledger yet" not in bob.ao("search", "nothing").err
