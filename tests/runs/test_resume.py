"""Runs that are killed, interrupted or cancelled."""

import json
import os
import shutil
import signal
import subprocess
import tempfile

import pytest

from tests.crew import FIX, PLAN, Crew, phases, wait_for
from tests.world import tool

_JUDGE = """
case $(cat) in *'"mode":"premortem"'*) phase=premortem;; *) phase=validate;; esac
sh "$HOME/crew/judge-$phase"
echo '{"criteria": [{"id": "c1", "result": "PASS", "reason": "fine", "evidence": ["src/a.txt:1"]}]}'
"""


@pytest.fixture
def own_tmux(monkeypatch):
    """A socket folder of the test's own. Its path has to be short."""
    tool("tmux")
    folder = tempfile.mkdtemp(dir="/tmp")
    monkeypatch.setenv("TMUX_TMPDIR", folder)
    yield
    subprocess.run(["tmux", "-L", "agentops", "kill-server"], env=os.environ, capture_output=True)
    shutil.rmtree(folder)


def test_a_run_that_is_killed_in_every_phase_repeats_none_and_loses_nothing(world):
    judge = f"[judges.slow]\ncommand = {json.dumps(['sh', '-c', _JUDGE])}"
    crew = Crew(world, f"[validate]\nsetup = ['sh $HOME/crew/setup']\n{judge}")
    for name in ("setup", "research"):
        crew.on(name, crew.hang(name))
    for name in ("premortem", "validate"):
        crew.on(f"judge-{name}", crew.hang(name))
    crew.plans(PLAN, before=crew.hang("plan"))
    crew.on("implement", f"[ -e src/half.txt ] && {FIX}; echo half >> src/half.txt; {crew.hang('implement')}")
    crew.repo.write(".git/hooks/commit-msg", f"#!/bin/sh\n{crew.hang('commit')}\n", executable=True)
    crew.repo.write("src/b.txt", "my own edit\n")

    command = ("rpi", "start", "Fix", "--judge", "slow", "--premortem")
    for name in ("setup", "research", "plan", "premortem", "implement", "validate", "commit"):
        crew.kill_in(name, *command)
        wait_for(lambda: not crew.processes())
        status = crew.repo.ao("rpi", "status", "--json").json
        assert (status["state"], status["now"]) == ("interrupted", {"work": name.replace("setup", "research")})
        command = ("rpi", "resume")
    report = crew.run(*command)

    assert phases(report) == ["research", "plan", "premortem", "implement", "validate", "commit"]
    assert crew.calls == ["research", "research", "plan", "plan", "implement", "implement"]
    assert [len(crew.repo.events("--type", kind)) for kind in ("intent", "council", "verdict")] == [1, 2, 1]
    assert crew.show(report["branch"], "src/half.txt") == "half\nhalf"
    assert crew.subjects(report) == ["Fix a"]
    assert (crew.repo.git("status", "--porcelain"), crew.repo.read("src/b.txt")) == ("M src/b.txt", "my own edit\n")
    tip = crew.repo.tip()
    assert crew.run("rpi", "resume")["commit"] == report["commit"]
    assert crew.repo.tip() == tip


def test_cancel_clears_up_even_if_the_watcher_was_killed_with_the_runner(world):
    crew = Crew(world)
    crew.on("implement", f"{FIX}; {crew.hang('work')}")
    runner = crew.spawn("rpi", "start", crew.intent())
    crew.wait_until_hung("work")
    for each in crew.processes():
        if "agentops.process.family" in " ".join(each.info["cmdline"]):
            each.kill()
    runner.kill()
    runner.wait()
    assert crew.processes()

    report = crew.run("rpi", "cancel")

    assert report["state"] == "cancelled"
    assert crew.show(report["work"]["work"], "src/a.txt").endswith("fixed")


def test_a_live_run_is_watched_cannot_be_led_twice_and_is_cancelled_from_another_terminal(world):
    crew = Crew(world)
    crew.on("implement", f"{FIX}; {crew.hang('work')}")
    runner = crew.spawn("rpi", "start", crew.intent())
    crew.wait_until_hung("work")
    watch = subprocess.Popen(["ao", "rpi", "status", "--watch"], cwd=crew.repo.path, stdout=subprocess.PIPE, text=True)
    assert watch.stdout.readline().startswith("running rpi")
    assert "still running" in crew.repo.refused("rpi", "resume")

    crew.run("rpi", "cancel")

    assert "cancelled rpi" in watch.communicate()[0]
    assert (runner.wait(), watch.returncode) == (3, 3)
    assert [row["state"] for row in crew.repo.ao("rpi", "list", "--json").rows] == ["cancelled"]


def test_a_crank_that_is_interrupted_then_killed_while_integrating_commits_each_intent_once(world):
    crew = Crew(world)
    crew.intent(scope="src/a.txt")
    crew.intent("Fix b", "src/b.txt", "grep -q fixed src/b.txt", work=f"echo fixed >> src/b.txt; {crew.hang('work')}")
    hook = f'#!/bin/sh\nif grep -q "Fix b" "$1"; then {crew.hang("commit")}; fi\n'
    crew.repo.write(".git/hooks/commit-msg", hook, executable=True)

    crew.kill_in("work", "crank", "--jobs", "1", how=signal.SIGTERM)
    crew.assert_tidy()
    assert crew.repo.ao("status", "--json").json["next"].startswith("ao rpi resume")
    crew.kill_in("commit", "rpi", "resume")
    report = crew.run("rpi", "resume")

    assert crew.subjects(report) == ["Fix a", "Fix b"]
    assert len(crew.calls) == 3
    assert crew.show(report["branch"], "src/b.txt").endswith("fixed\nfixed")


def test_a_worker_in_tmux_outlives_its_runner_and_a_resume_takes_its_work(world, own_tmux):
    crew = Crew(world)
    wait = 'echo at work; touch "$HOME/crew/hung-work"; until [ -e "$HOME/go" ]; do sleep 0.1; done'
    crew.intent(work=f"{wait}; {FIX}")

    crew.kill_in("work", "crank", "--tmux", how=signal.SIGHUP)

    (attach,) = crew.repo.ao("rpi", "status", "--json").json["attach"].values()
    wait_for(lambda: "at work" in crew.repo.sh(attach.replace("attach", "capture-pane -p")).out)
    crew.kill_in("work", "rpi", "resume")
    (world.home / "go").touch()
    report = crew.run("rpi", "resume")
    assert crew.calls == ["implement"]
    assert crew.subjects(report) == ["Fix a"]


def test_cancel_ends_the_workers_in_tmux(world, own_tmux):
    crew = Crew(world)
    crew.intent(work=f"{FIX}; {crew.hang('work')}")
    crew.kill_in("work", "crank", "--tmux")
    (ref,) = crew.run("rpi", "cancel")["work"].values()
    assert crew.show(ref, "src/a.txt").endswith("fixed")


def waiting_for_approval(crew, *options):
    runner = crew.spawn("rpi", "start", "Fix", "--from", "plan", "--interactive", *options, stdin=subprocess.PIPE)
    wait_for(lambda: list(crew.repo.path.glob(".git/agentops/local/runs/*/now/work.approve")))
    return runner


def test_a_run_that_is_killed_in_approve_tests_and_red_repeats_none_and_loses_nothing(world):
    crew = Crew(world)
    crew.plans(PLAN | {"scope": ["src", "tests"], "criteria": [{"text": "a is fixed", "check": "sh tests/a.sh"}]})
    crew.on("check", crew.hang("red"))
    test = "printf 'sh $HOME/crew/check\\ngrep -q fixed src/a.txt\\n' > tests/a.sh"
    crew.on("tests", f"mkdir -p tests; echo half >> tests/half; {crew.hang('tests')}; {test}")
    (yes := world.home / "yes").write_text("y\n")

    with waiting_for_approval(crew, "--test-first") as runner:
        runner.kill()
    assert crew.repo.ao("rpi", "status", "--json").json["now"] == {"work": "approve"}
    with yes.open() as answer:
        crew.kill_in("tests", "rpi", "resume", stdin=answer)
    crew.kill_in("red", "rpi", "resume")
    assert crew.repo.ao("rpi", "status", "--json").json["now"] == {"work": "red"}
    report = crew.run("rpi", "resume")

    assert phases(report) == ["plan", "approve", "tests", "red", "implement", "validate", "commit"]
    assert crew.calls == ["plan", "tests", "tests", "implement"]
    assert crew.show(report["branch"], "tests/half") == "half\nhalf"


def test_cancel_reaches_a_run_that_waits_for_approval(world):
    crew = Crew(world)
    with waiting_for_approval(crew) as runner:
        assert crew.run("rpi", "cancel")["state"] == "cancelled"
        assert runner.wait() == 3


def test_cancel_leaves_no_worktree_or_branch_after_the_state_folder_was_wiped(world):
    crew = Crew(world)
    crew.on("implement", crew.hang("work"))
    crew.kill_in("work", "rpi", "start", crew.intent())
    shutil.rmtree(world.home / ".local/state")
    assert crew.run("rpi", "cancel")["state"] == "cancelled"
