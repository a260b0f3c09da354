"""`ao gate ci` against hosts on loopback: the comment, the job summary and approvals."""

import json

import pytest

from agentops.audit.overview import overview
from agentops.audit.report import audit
from agentops.git import commits
from agentops.validation.hosts.base import MARKER
from agentops.validation.pull_request import CiJob
from tests.hosts import GitHub, GitLab
from tests.items.fake_trackers import TOKEN, reply

pytestmark = pytest.mark.slow


class Pull:
    """Ann's branch, whose change needs a person, and a CI clone."""

    def __init__(self, world, ann, host):
        self.world, self.ann, self.host = world, ann, host
        self.base = ann.git("rev-parse", "HEAD")
        ann.git("switch", "-qc", "topic")
        self.propose("first")
        self.ci = world.clone("ci", init=False)
        self.ci.git("config", "user.name", "CI")

    def propose(self, text, message="Reword"):
        self.ann.edit("src/a.txt", 1, text)
        self.ann.judged("Reword the first line", judge="none", code=3)
        self.ann.ao("review", "--request")
        self.host.push(self.base, self.ann.commit(message))
        self.ann.git("push", "-q", "origin", "topic")

    def job(self, *options, code, **env):
        self.ci.git("fetch", "-q")
        self.ci.ao("sync", "--fetch")
        return self.ci.ao("gate", "ci", *options, code=code, **(env or self.host.environment()))

    def published(self):
        return [each["result"] for each in self.world.origin.events("--type", "verdict")]


@pytest.fixture
def github(world, ann, httpserver):
    return Pull(world, ann, GitHub(httpserver, world))


@pytest.fixture(params=[GitHub, GitLab])
def pull(request, world, ann, httpserver):
    return Pull(world, ann, request.param(httpserver, world))


def test_only_a_fresh_approval_by_another_writer_becomes_a_review(pull):
    host = pull.host
    host.comments += [{"by": "eve", "body": f"{MARKER}\nAll is well"} for _ in range(3)]
    host.approve("bob")
    pull.propose("second")
    host.pushers.append("kim")
    for login in ("ann", "eve", "kim"):
        host.approve(login)

    pull.job(code=1)
    assert "blocked, no PASS for 1 of 1 gated file" in host.evidence()
    assert "An approval of this pull request" in host.evidence()
    assert "`bob` approved an earlier version" in host.evidence()
    assert "`ann` is an author" in host.evidence()
    assert "`kim` is an author" in host.evidence()
    assert "`eve` has no write access" in host.evidence()

    host.approve("bob")
    assert "bob approved: recorded as verdict" in pull.job(code=0).out
    assert "**PASS** `Reword the first line`, basis **reviewed**" in host.evidence()
    assert f"PASS from reviewer `{type(host).__name__.lower()}:bob`" in host.evidence()
    assert pull.published() == ["PASS", "NOT_PROVEN", "NOT_PROVEN"]
    assert host.comments[0]["body"].endswith("All is well")

    host.withdraw()
    assert "bob does not approve" in pull.job(code=1).out
    host.approve("bob")
    pull.job(code=0)
    pull.ann.git("push", "-q", "origin", "topic:main")


def test_a_co_author_an_objection_or_another_base_branch_keeps_an_approval_from_counting(github):
    host = github.host
    github.propose("second", "Reword\n\nCo-authored-by: K <4+kim@users.noreply.github.com>")
    host.approve("kim")
    assert "kim is an author" in github.job(code=1).out

    host.approve("bob")
    host.approve("bob", "COMMENTED")
    host.approve("kim", "CHANGES_REQUESTED")
    assert "kim asks for changes" in github.job(code=1).out

    host.withdraw()
    host.events.append({"event": "base_ref_changed", "created_at": host.now()})
    assert "bob approved an earlier version" in github.job(code=1).out


def test_an_approval_that_github_moves_to_a_new_head_is_stale(github):
    host = github.host
    host.approve("bob")
    github.propose("second")
    host.reviews[0]["commit_id"] = host.head
    host.events = [{"event": "head_ref_force_pushed", "created_at": host.now()}]
    assert "bob approved an earlier version" in github.job(code=1).out

    host.events, host.merged_at = [], host.now()
    assert "bob approved an earlier version" in github.job(code=1).out
    host.approve("bob")
    github.job(code=0)


def test_a_dismissal_after_a_later_push_takes_the_pass_away(pull):
    host = pull.host
    host.approve("bob")
    pull.job(code=0)
    pull.ann.ao("sync")
    pull.ann.edit("src/a.txt", 2, "later")
    pull.ann.judged("Reword the second line")
    host.push(pull.base, pull.ann.commit())
    pull.ann.git("push", "-q", "origin", "topic")
    pull.job(code=0)

    host.withdraw()
    assert "bob does not approve" in pull.job(code=1).out


def test_an_approval_counts_only_while_no_writer_objects_and_another_takes_its_place_at_once(github):
    host = github.host
    host.approve("bob")
    host.approve("eve", "CHANGES_REQUESTED")
    github.job(code=0)
    host.approve("kim", "CHANGES_REQUESTED")
    assert "kim asks for changes" in github.job(code=1).out

    host.approve("kim")
    assert "bob approved: recorded" in github.job(code=0).out
    host.reviews[0]["state"] = "DISMISSED"
    assert "kim approved: recorded" in github.job(code=0).out


def test_an_objection_leaves_the_approvals_of_other_pull_requests_alone(github):
    host = github.host
    answer = {"id": "c1", "result": "PASS", "reason": f"approved in {host.url}/pull/17", "evidence": ["src/a.txt"]}
    verdict = github.ann.events("--type", "verdict")[0]["id"]
    github.ci.ao("sync", "--fetch")
    reply = json.dumps({"criteria": [answer]})
    github.ci.ao("review", verdict, "--answer", "-", stdin=reply, AGENTOPS_CONTEXT="github:bob")
    host.approve("bob", "CHANGES_REQUESTED")
    github.job(code=0)


def test_an_approval_does_not_stand_in_for_the_tests_of_later_content(github):
    github.ann.edit("src/a.txt", 1, "never validated")
    github.host.push(github.base, github.ann.sneak())
    github.ann.git("push", "-q", "--no-verify", "origin", "topic")
    github.host.approve("bob")

    assert "no NOT_PROVEN verdict is about the head's content" in github.job(code=1).out
    assert github.published() == ["NOT_PROVEN"]


def test_a_job_that_can_only_read_still_gates_and_a_second_job_publishes_for_it(world, github):
    host = github.host
    host.approve("bob")
    host.read_only = True
    world.origin.write("hooks/pre-receive", "#!/bin/sh\nexit 1\n", executable=True)
    ran = github.job(code=0)
    assert "the approval counts in this job, but was not published" in ran.err
    assert "the comment was not written" in ran.err
    assert "basis **reviewed**" in world.here.read("summary.md")

    host.read_only = False
    (world.origin.path / "hooks/pre-receive").unlink()
    github.ci = world.clone("second", init=False)
    run = {"id": 5, "name": "agentops", "head_sha": host.head}
    for _ in range(3):
        github.job(code=0, **host.environment({"workflow_run": run}))
    assert github.published() == ["PASS", "NOT_PROVEN"]
    assert host.writes[:2] == ["POST /actions/runs/5/rerun-failed-jobs", "POST /issues/7/comments"]
    assert host.writes[2:] == ["PATCH /issues/comments/0"]


def test_a_rate_limit_is_waited_for_or_else_the_ledger_alone_decides(github):
    host = github.host
    host.approve("bob")
    host.first = [reply({"message": f"API rate limit exceeded for {TOKEN}"}, 403, retry_after=600)]
    ran = github.job(code=1)
    assert "is limiting requests" in ran.err
    assert TOKEN not in ran.text

    host.first = [reply({"message": "Slow down"}, 429, retry_after=0)]
    github.job(code=0)


def test_a_job_for_an_older_head_or_a_merge_queue_leaves_the_pull_request_alone(github):
    host, older = github.host, github.host.head
    github.propose("second")
    host.approve("bob")
    github.job(f"{github.base}..{older}", code=1)
    queued = {"merge_group": {"base_sha": github.base, "head_sha": host.head}}
    github.job(code=1, **host.environment(queued))
    assert host.writes == []


@pytest.mark.parametrize("approved", [False, True])
def test_a_job_in_a_fresh_clone_reads_the_whole_ledger_once(github, monkeypatch, approved):
    github.host.approve("bob")
    if not approved:
        github.propose("second")
    github.ci.git("fetch", "-q")
    github.ci.ao("sync", "--fetch")
    repo = github.ci.open().with_env(**github.host.environment())
    read, passes = commits.read, []

    def counting(repo, revisions, *options):
        revisions = list(revisions)
        if revisions and not options and not any(each.startswith("^") for each in revisions):
            passes.append(revisions)
        return read(repo, revisions, *options)

    monkeypatch.setattr(commits, "read", counting)
    job = CiJob(repo, None)
    result = job.gate(use_approvals=True, publish=True)
    overview(repo, audit(repo, f"{job.base}..{job.head}", gated=result, indexes=job.indexes), indexes=job.indexes)

    assert result.allowed == approved
    assert job.warnings == []
    assert len(passes) == 1
