"""Judged work keeps its verdict through everyday rewriting, and nothing else gets in that way."""

import pytest

from tests.world import LINES


@pytest.fixture
def topic(ann):
    """A branch with one judged edit to the top of src/a.txt."""
    ann.git("switch", "-qc", "topic")
    ann.land("src/a.txt", 1, "topic")
    return ann


def trunk_moves(clone, script):
    """Somebody changes main on the remote, verdict or not."""
    clone.sh(f"git switch -q --detach origin/main && {script}")
    clone.sneak("Upstream")
    clone.sh("git push -q --no-verify origin HEAD:main && git switch -q topic")


def replace(line, text, name="src/a.txt"):
    return f"LC_ALL=C sed '{line}s/.*/{text}/' {name} > edited && cat edited > {name} && rm edited"


def lands(world, clone):
    """Push to the trunk, and have a fresh clone agree. Returns the rule for each path."""
    before = clone.git("rev-parse", "origin/main")
    clone.git("push", "origin", "HEAD:main")
    fresh = world.clone(f"fresh-{before[:8]}", init=False)
    fresh.ao("sync", "--fetch")
    return {
        c["change"]["path"]: c["rule"] for c in fresh.ao("gate", "range", f"{before}..main", "--json").json["covered"]
    }


def test_a_clean_rebase_keeps_the_verdict(world, topic):
    topic.land("src/a.txt", 5, "second commit")
    topic.git("push", "origin", "topic")
    trunk_moves(topic, replace(20, "upstream") + " && chmod +x src/a.txt")
    topic.sh("git rebase -q origin/main && git push -qf origin topic")
    assert lands(world, topic) == {"src/a.txt": "carried"}
    assert "carried: PASS" in topic.ao("why", "HEAD^").out


def test_rebasing_working_on_rebasing_and_squashing_keeps_the_verdicts(world, topic):
    trunk_moves(topic, replace(20, "upstream"))
    topic.git("rebase", "origin/main")
    topic.edit("src/a.txt", 5, "fix-up")
    topic.judged()
    topic.git("commit", "-qa", "--fixup=HEAD")
    trunk_moves(topic, replace(25, "more upstream"))
    topic.git("rebase", "-i", "--autosquash", "origin/main")
    assert lands(world, topic) == {"src/a.txt": "carried"}


def test_branches_that_were_judged_apart_can_land_in_one_push(world, topic):
    for branch, line in (("second", 10), ("third", 20)):
        topic.git("switch", "-qc", branch, "main")
        topic.land("src/a.txt", line, branch)
    topic.sh("git switch -q main && git merge -q topic && git merge -q --no-edit second && git merge --squash third")
    topic.git("commit", "-qm", "Third")
    assert lands(world, topic) == {"src/a.txt": "carried"}


def test_a_cherry_pick_to_a_release_branch_keeps_the_verdict(world):
    ann = world.team('[gate]\ntrunks = ["main", "release/*"]')
    ann.git("push", "origin", "main:release/1")
    ann.land("src/a.txt", 20, "feature")
    ann.land("src/a.txt", 1, "fix")
    ann.git("push")
    world.guard_origin()
    ann.sh("git switch -q release/1 && git cherry-pick main && git push -q")
    assert "feature" not in world.origin.git("show", "release/1:src/a.txt")


def test_overwriting_upstream_or_editing_during_the_rebase_is_not_carried(topic):
    trunk_moves(topic, replace(20, "upstream"))
    topic.sh("git branch judged && git reset -q --soft origin/main")
    topic.sneak("The judged file, over upstream's")
    topic.blocked("push", "origin", "HEAD:main")

    topic.sh(f"git reset -q --hard judged && git rebase -q origin/main && {replace(10, 'extra')}")
    topic.sneak()
    topic.blocked("push", "origin", "HEAD:main")
    topic.sh("git reset -q --hard HEAD^ && chmod +x src/a.txt")
    topic.sneak()
    topic.blocked("push", "origin", "HEAD:main")


def test_a_carried_edit_that_was_reverted_is_spent(world, topic):
    trunk_moves(topic, replace(20, "upstream"))
    topic.git("rebase", "origin/main")
    lands(world, topic)
    trunk_moves(topic, "git revert -n HEAD")
    for later in ("true", replace(25, "later")):
        trunk_moves(topic, f"{later} && echo x >> src/b.txt")
        topic.sh("git switch -q --detach origin/main && git cherry-pick topic")
        topic.blocked("push", "origin", "HEAD:main")


def test_a_judges_fail_after_the_rebase_stops_the_carried_pass(topic):
    trunk_moves(topic, replace(20, "upstream"))
    topic.git("rebase", "origin/main")
    topic.judged("Again", "--base", "origin/main", judge="no", code=1)
    assert "judged FAIL" in topic.blocked("push", "origin", "HEAD:main")


def test_the_verdict_follows_upstreams_renames(world, topic):
    trunk_moves(topic, "git mv src/a.txt src/c.txt")
    trunk_moves(topic, f"mkdir lib && git mv src/c.txt lib/d.txt && {replace(20, 'upstream', 'lib/d.txt')}")
    topic.git("rebase", "origin/main")
    assert lands(world, topic) == {"lib/d.txt": "carried"}


def test_a_judged_rename_takes_upstreams_edit_along(world, ann):
    ann.sh("git switch -qc topic && git mv src/a.txt src/c.txt")
    ann.land("src/c.txt", 1, "moved")
    trunk_moves(ann, replace(20, "upstream"))
    ann.git("rebase", "origin/main")
    assert lands(world, ann) == {"src/a.txt": "carried", "src/c.txt": "carried"}


@pytest.mark.parametrize("way", ["rebase", "merge --no-edit"])
def test_a_union_merge_is_carried(world, ann, way):
    ann.sh("echo 'NEWS merge=union' > .gitattributes && echo '- first' > NEWS")
    ann.sneak()
    ann.sh("git push -q --no-verify && git switch -qc topic && echo '- mine' >> NEWS")
    ann.judged()
    ann.commit()
    trunk_moves(ann, "echo '- theirs' >> NEWS")
    ann.git(*way.split(), "origin/main")
    assert lands(world, ann) == {"NEWS": "carried"}


def test_a_file_that_is_not_utf8_is_carried_in_a_partial_clone(world, ann):
    ann.write("src/a.txt", LINES.replace("line", "línea").replace("\n", "\r\n").encode("latin-1"))
    ann.sneak()
    ann.sh("git push -q --no-verify && git switch -qc topic")
    ann.land("src/a.txt", 1, "topic")
    trunk_moves(ann, replace(20, "upstream"))
    ann.sh("git rebase -q origin/main && git push -q origin topic")
    world.origin.git("config", "uploadpack.allowFilter", "true")

    partial = world.clone("partial", "--filter=blob:none")
    assert partial.ao("gate", "range", "main..origin/topic", "--json").json["covered"][0]["rule"] == "carried"


def test_content_that_only_the_author_has_decides_nothing(topic):
    topic.land("src/a.txt", 10, "second")
    topic.git("rebase", "--onto", "main", "HEAD^")
    topic.blocked("push", "origin", "HEAD:main")
    topic.judged()
    topic.git("push", "origin", "HEAD:main")


def test_an_old_edit_to_an_exempt_file_that_moved_into_the_source_is_blocked(world):
    ann = world.team('[gate]\nexempt = ["docs"]')
    ann.git("switch", "-qc", "topic")
    ann.edit("docs/guide.md", 1, "was free")
    ann.commit()
    trunk_moves(ann, "git mv docs/guide.md src/guide.md")
    assert "src/guide.md   never judged" in ann.ao("gate", "range", "origin/main..topic", code=1).err


@pytest.mark.parametrize("landing", ["merge -q --squash", "cherry-pick -n"])
def test_a_stacked_branch_keeps_its_verdict_once_the_one_beneath_has_landed_rebased(world, topic, landing):
    topic.git("switch", "-qc", "middle")
    topic.land("src/a.txt", 10, "middle")
    topic.git("switch", "-qc", "top")
    topic.land("src/a.txt", 15, "top")
    trunk_moves(topic, replace(25, "upstream"))
    topic.sh(f"git switch -qd origin/main && git {landing} topic && git commit -qm Bottom")
    assert lands(world, topic) == {"src/a.txt": "carried"}
    for beneath, branch in (("topic", "middle"), ("middle", "top")):
        topic.git("rebase", "-q", "--onto", "origin/main", beneath, f"{branch}^0")
        assert lands(world, topic) == {"src/a.txt": "carried"}


def test_an_edit_whose_base_was_dropped_is_told_why_it_needs_a_new_verdict(topic):
    topic.land("src/a.txt", 10, "second")
    topic.git("rebase", "-q", "--onto", "main", "HEAD^")
    assert "on top of a version that has not landed" in topic.blocked("push", "origin", "topic")


def test_a_rebased_commit_is_not_blamed_for_an_unjudged_one_after_it(topic):
    topic.land("src/a.txt", 10, "second")
    trunk_moves(topic, replace(20, "upstream"))
    topic.git("rebase", "-q", "origin/main")
    topic.edit("src/a.txt", 30, "unjudged")
    topic.sneak()
    assert "never judged" in topic.blocked("push", "origin", "topic")


def test_half_of_a_verdict_does_not_land_because_upstream_touched_the_other_half(world, ann):
    ann.git("switch", "-qc", "topic")
    ann.edit("src/b.txt", 1, "callee")
    ann.land("src/a.txt", 1, "caller")
    trunk_moves(ann, replace(20, "upstream", "src/b.txt"))
    ann.sh("git rebase -q origin/main && git checkout -q origin/main src/b.txt")
    ann.sneak("Drop the other half")
    assert "also changes src/b.txt, which is left out" in ann.blocked("push", "origin", "HEAD:main")

    ann.git("reset", "-q", "HEAD^")
    ann.judged("Take the other half back")
    ann.commit()
    assert lands(world, ann) == {"src/a.txt": "exact"}


def test_a_verdict_that_was_split_over_commits_and_rebased_meets_every_commit(world):
    ann = world.team("[gate]\nevery_commit = true")
    ann.git("switch", "-qc", "topic")
    ann.edit("src/a.txt", 1, "first half")
    ann.edit("src/b.txt", 1, "second half")
    ann.judged()
    ann.sh("git commit -qm First src/a.txt && git commit -qam Second")
    trunk_moves(ann, replace(20, "upstream"))
    ann.git("rebase", "-q", "origin/main")
    assert lands(world, ann) == {"src/a.txt": "carried", "src/b.txt": "exact"}


def test_an_old_verdict_is_found_behind_newer_ones_that_have_landed(world, topic):
    topic.git("switch", "-q", "main")
    for line in (10, 14, 18, 22):
        topic.land("src/a.txt", line, "newer")
    topic.sh("git push -q && git rebase -q main topic")
    assert lands(world, topic) == {"src/a.txt": "carried"}


def test_an_unjudged_edit_is_not_blamed_on_the_near_miss_of_an_earlier_commit(topic):
    topic.land("src/a.txt", 10, "second")
    topic.git("rebase", "-q", "--onto", "main", "HEAD^")
    topic.edit("src/a.txt", 30, "unjudged")
    assert "never judged" in topic.blocked("commit", "-am", "More")
