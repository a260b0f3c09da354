import sys

from agentops.events.ledger import LEDGER_REF, ledger
from agentops.events.work import Handoff
from agentops.status import overview


def status(clone):
    return clone.ao("status", "--json").json


def test_status_gives_the_reasons_that_the_gate_would(repo):
    def compared():
        repo.git("add", "-A")
        now = status(repo)
        assert now["uncovered"] == repo.ao("gate", "commit", "--json", code=1).json["uncovered"]
        return now

    repo.edit("src/a.txt", 1, "wrong")
    assert compared()["next"].startswith("ao validate -m")
    failed = repo.judged(judge="no", code=1)["id"][:8]
    assert compared()["next"].startswith(f"ao show {failed}, fix")
    repo.edit("src/a.txt", 1, "right")
    repo.judged()
    repo.edit("src/a.txt", 2, "more")
    assert compared()["uncovered"][0]["reason"].startswith("edited since PASS")


def test_a_pass_still_counts_after_the_branch_has_moved_under_it(repo):
    repo.git("switch", "-qc", "upstream")
    repo.land("src/a.txt", 30, "theirs")
    repo.git("switch", "-q", "main")
    repo.edit("src/a.txt", 1, "ours")
    repo.judged()
    repo.git("merge", "-q", "--autostash", "upstream")
    assert status(repo)["next"] == "git add -A && git commit"


def test_a_pass_that_reaches_back_over_a_checkpoint_counts(repo):
    repo.edit("src/a.txt", 1, "half")
    repo.sneak()
    repo.edit("src/a.txt", 2, "whole")
    repo.judged()
    assert status(repo)["next"] == "git add -A && git commit"


def test_a_revoked_pass_is_shown_as_revoked(repo):
    repo.edit("src/a.txt", 1, "judged")
    repo.ao("revoke", repo.judged()["id"], "-m", "Wrong")
    shown = repo.ao("status").out
    assert "PASS, revoked" in shown and shown.endswith("next: ao validate\n")


def test_the_words_of_a_title_do_not_steer_the_advice(repo):
    repo.write(".agentops.toml", repo.read(".agentops.toml") + "# first\n")
    repo.judged("Exempt the unusable folder")
    repo.write(".agentops.toml", repo.read(".agentops.toml") + "# second\n")
    assert repo.blocked("commit", "-am", "Edited").endswith("next: ao validate\n")
    assert status(repo)["uncovered"][0]["code"] == "edited_since"
    repo.write(".agentops.toml", "[gate")
    assert status_of_index(repo) == ("bad_policy", "fix .agentops.toml")


def status_of_index(clone):
    clone.git("add", "-A")
    result = clone.ao("gate", "commit", "--json", code=1).json
    return result["uncovered"][0]["code"], result["next"]


def test_committed_work_with_no_pass_is_the_next_thing_to_validate(ann):
    ann.edit("src/a.txt", 1, "unjudged")
    ann.sneak()
    now = status(ann)
    assert [each["path"] for each in now["committed_uncovered"]] == ["src/a.txt"]
    assert now["next"].startswith("ao validate -m TITLE")
    assert "1 path with no PASS, so a push would be blocked" in ann.ao("status").out
    ann.judged()
    assert status(ann)["committed_uncovered"] == []


def test_a_branch_that_is_only_behind_has_nothing_to_validate(ann):
    ann.edit("src/a.txt", 1, "theirs")
    ann.sneak()
    ann.sh("git push -q --no-verify && git reset -q --hard HEAD^")
    assert status(ann)["committed_uncovered"] == []


def test_status_says_why_the_gate_is_off_in_a_shell_that_empties_the_hooks_path(repo):
    emptied = {"GIT_CONFIG_COUNT": 1, "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": ""}
    repo.edit("src/a.txt", 1, "unjudged")
    now = repo.ao("status", "--json", **emptied).json
    # A newer git also runs the gate from its config.
    was_blocked = repo.run("git", "commit", "-qam", "Unjudged", code=None, **emptied).code != 0
    assert now["gate_active"] is was_blocked
    assert was_blocked or "core.hooksPath" in now["gate_problem"]


def test_a_teammates_work_is_covered_after_a_plain_pull(world, ann):
    bob = world.clone("bob")
    ann.land("src/a.txt", 1, "theirs")
    ann.git("push")
    bob.git("pull")
    bob.ao("gate", "range", "HEAD^..HEAD")
    assert status(bob)["intent"] is None


def test_the_count_of_unpublished_events_follows_new_events_a_rewind_and_a_sync(ann):
    def unpublished():
        return overview.status(ann.open()).unpublished

    def add(count):
        ledger(ann.open()).append_all([("Note", Handoff("Note"))] * count)

    ledger(ann.open()).sync()
    assert unpublished() == 0
    add(3)
    assert [unpublished(), unpublished()] == [3, 3]
    add(2)
    assert unpublished() == 5
    ann.git("update-ref", LEDGER_REF, f"{LEDGER_REF}~4")
    assert unpublished() == 1
    ledger(ann.open()).sync()
    assert unpublished() == 0


def test_a_bare_status_asks_git_nothing_twice_and_loads_no_click(world, ann):
    ann.edit("src/a.txt", 1, "judged")
    ann.judged()
    with_click = ann.ao("status", "--refresh").out
    trace = world.folder / "trace"

    ran = ann.run(sys.executable, "-IX", "importtime", "-m", "agentops", "status", GIT_TRACE=trace)

    commands = [line.partition("built-in: ")[2] for line in trace.read_text().splitlines() if "built-in: " in line]
    assert ran.out == with_click
    assert "click" not in ran.err
    assert len(commands) == len(set(commands))
