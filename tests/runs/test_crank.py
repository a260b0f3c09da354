"""Many intents, in waves."""

from hypothesis import given, settings
from hypothesis import strategies as st

from agentops import paths
from agentops.events.intent import Criterion, Intent
from agentops.events.ledger import ledger
from agentops.events.run import Options, Run
from agentops.intents.overlap import may_overlap
from agentops.process.progress import Progress
from agentops.runs.runner import Runner, StepResult
from agentops.state.runs import History
from agentops.store.event import Actor
from tests.crew import FIX, Crew, phases


def adds(crew, name, *options, work=""):
    """An intent to add one file, with a worker that does."""
    path = f"src/{name}"
    return crew.intent(f"Add {name}", path, f"test -e {path}", *options, work=work or f"touch {path}")


def test_waves_run_side_by_side_and_build_on_each_other(world):
    crew = Crew(world)
    meet = 'touch "$HOME/{}"; until [ -e "$HOME/{}" ]; do sleep 0.05; done; touch src/{}'
    one = adds(crew, "one", work=meet.format("one", "two", "one"))
    two = adds(crew, "two", work=meet.format("two", "one", "two"))
    three = adds(crew, "three", "--depends-on", one, work="cp src/one src/three")
    wide = crew.intent(scope="src/t*", check="test -e src/ten", work="touch src/ten")
    tip = crew.repo.tip()

    assert crew.run("crank", "--dry-run")["waves"] == [[one, two], [three], [wide]]
    assert crew.repo.tip() == tip
    assert "may share paths" in crew.repo.refused("crank", two, wide, "--swarm")
    assert f"ao crank {three[:8]}" in crew.repo.refused("rpi", "start", three)
    report = crew.run("crank", three, two, "--max-time", "2m")

    assert crew.subjects(report) == ["Add two", "Add one", "Add three"]
    crew.repo.ao("gate", "range", f"main..{report['branch']}")
    crew.repo.git("merge", report["branch"])
    assert crew.run("crank", "--dry-run")["waves"] == [[wide]]


def test_a_failure_blocks_only_its_dependants(world):
    crew = Crew(world)
    bad = crew.intent("Break", "src/a.txt", "false")
    adds(crew, "after", "--depends-on", bad)
    adds(crew, "apart")

    report = crew.run("crank", code=1)

    reasons = {task["title"]: task.get("reason") for task in report["tasks"]}
    assert reasons["Add after"] == f"blocked by {bad[:8]} (Break)"
    assert crew.subjects(report) == ["Add apart"]
    assert list(report["work"]) == [bad[:8]]
    assert len(crew.calls) == 2


def test_work_that_passes_apart_but_fails_a_required_check_together_is_left_out(world):
    crew = Crew(world, '[[validate.required]]\nrun = "! ls src/one src/two"')
    _, two, _ = (adds(crew, name) for name in ("one", "two", "three"))

    report = crew.run("crank", "--swarm", code=1)

    assert crew.subjects(report) == ["Add one", "Add three"]
    assert "together with the work before it" in report["tasks"][1]["reason"]
    assert crew.show(report["work"][two[:8]], "src/two") == ""


def test_a_later_wave_cannot_break_the_check_of_an_earlier_one(world):
    crew = Crew(world)
    first = adds(crew, "one")
    crew.intent("Add two", "src", "test -e src/two", "--depends-on", first, work="rm src/one; echo 2 > src/two")

    report = crew.run("crank", code=1)

    assert crew.subjects(report) == ["Add one"]
    assert "together with the work before it" in report["tasks"][1]["reason"]


def test_a_dependency_cycle_is_refused_by_name(world):
    crew = Crew(world)
    hen = adds(crew, "hen")
    egg = adds(crew, "egg", "--depends-on", hen)
    # As a teammate's clone could write it, before the two have synced.
    revised = Intent("Add hen", ["src/hen"], [Criterion("c1", check="true")], revises=hen, depends_on=[egg])
    hen = ledger(crew.repo.open()).append("Add hen", revised, Actor("Bob", "bob@example.com", "bob@example.com")).id

    said = crew.repo.refused("crank")

    assert f"{egg[:8]} (Add egg) needs {hen[:8]} (Add hen) needs {egg[:8]}" in said


def test_test_first_wants_red_and_then_keeps_the_tests_from_the_implementer(world):
    crew = Crew(world)
    crew.intent("Fix a", "src", "sh tests/a.sh", "--scope", "tests")
    crew.on("tests-1", f"mkdir tests; echo true > tests/a.sh; {FIX}")
    crew.on("tests-2", "echo 'grep -q fixed src/a.txt' > tests/a.sh")
    crew.on("implement-1", "echo true > tests/a.sh; echo other >> src/a.txt")

    report = crew.run("crank", "--test-first", "--repairs", "1")

    assert phases(report) == ["begin", *["tests", "red"] * 2, *["implement", "validate"] * 2, "commit"]
    assert "no check fails" in crew.prompt("tests", 2)
    assert "discarded\ntests/a.sh" in crew.prompt("implement", 2)
    assert crew.show(report["branch"], "tests/a.sh") == "grep -q fixed src/a.txt"


def test_scopes_that_plainly_differ_run_side_by_side():
    for one, other in [("src/a", "src/ab"), ("**/*.py", "**/*.md"), ("src/*.py", "src/api"), ("a/**", "b/*/c")]:
        assert not may_overlap([one], [other])
    assert may_overlap(["README"], ["readme"])
    assert may_overlap(["."], ["x"])


_PATTERNS = st.lists(st.sampled_from(["a", "b", "ab", "*", "**", "a*", "*b", "?", "[ab]"]), min_size=1, max_size=3)
_NAMES = ["a", "b", "ab", "[ab]"]
_PATHS = [f"{a}{b}{c}" for a in _NAMES for b in ["", *(f"/{n}" for n in _NAMES)] for c in ["", "/a", "/b", "/ab"]]


@settings(max_examples=500)
@given(_PATTERNS.map("/".join), _PATTERNS.map("/".join))
def test_scopes_that_share_a_path_never_run_side_by_side(one, other):
    first, second = paths.Patterns([one]), paths.Patterns([other])
    assert may_overlap([one], [other]) or not any(path in first and path in second for path in _PATHS)


def test_workers_side_by_side_are_never_promised_more_than_the_cost_limit(repo, world):
    opened, ann, options = repo.open(), Actor("Ann", "ann@example.com", "ann"), Options(max_cost_usd=10)
    run = ledger(opened).append("Run", Run("crank", opened.head(), options), ann)
    runner = Runner(opened, ann, History(run, options, [], None), Progress(), bool)
    runner.run_dir.create(world.home, "ann")
    runner.side_by_side = 2

    assert [runner.allowance("first"), runner.allowance("second")] == [5, 5]
    runner.step("first", "implement", lambda: StepResult(cost_usd=4))
    assert runner.allowance("third") == 1


def test_work_that_breaks_the_setup_only_together_leaves_out_the_later_one(world):
    crew = Crew(world, "[validate]\nsetup = ['! ls src/one src/two']")
    adds(crew, "one"), adds(crew, "two")
    report = crew.run("crank", code=1)
    assert crew.subjects(report) == ["Add one"]
    assert "setup" in report["tasks"][1]["reason"]


def late(crew, check):
    """Two intents on one file. The first one's worker crashes, so a resume brings it in after the second."""
    first = crew.intent("Top", "src", "grep -q top src/a.txt", work="exit 1")
    crew.intent("End", "src", check, work="echo end >> src/a.txt")
    crew.run("crank", code=3)
    crew.on(first[:8], "(echo top; cat src/a.txt) > new; mv new src/a.txt")


def test_a_clean_merge_of_two_passes_on_one_file_can_be_pushed(world):
    crew = Crew(world)
    crew.repo.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -qu origin main")
    late(crew, "grep -q end src/a.txt")
    report = crew.run("rpi", "resume")
    assert crew.subjects(report) == ["End", "Top"]
    crew.repo.git("push", "origin", report["branch"], f"{report['branch']}:main")


def test_late_work_is_left_out_if_it_breaks_what_a_later_wave_committed(world):
    late(crew := Crew(world), "grep -q end src/a.txt && ! grep -q top src/a.txt")
    assert crew.subjects(crew.run("rpi", "resume", code=1)) == ["End"]


def test_what_a_merge_driver_makes_of_two_passes_is_not_committed(world):
    crew = Crew(world, "[gate]\ncommit = 'warn'", {".gitattributes": "*.txt merge=own\n"})
    crew.repo.git("config", "merge.own.driver", "cat %B >> %A")
    late(crew, "grep -q end src/a.txt")
    report = crew.run("rpi", "resume", code=1)
    assert crew.subjects(report) == ["End"]
    assert "src/a.txt" in report["tasks"][0]["reason"]


def test_the_checks_of_a_teammate_run_only_if_their_intent_is_named(world):
    crew = Crew(world)
    first = adds(crew, "one")
    second = adds(crew, "two", "--depends-on", first)
    revised = Intent("Add one", ["src/one"], [Criterion("c1", check="test -e src/one")], revises=first)
    bobs = ledger(crew.repo.open()).append("Add one", revised, Actor("Bob", "bob@example.com", "bob@example.com")).id

    assert f"{bobs[:8]} (Add one), which bob@example.com wrote" in crew.repo.refused("crank")
    assert crew.run("crank", bobs, second, "--dry-run")["waves"] == [[bobs], [second]]


def test_an_intent_from_another_clone_is_not_taken_up_for_carrying_the_users_address(world):
    crew = Crew(world)
    own = adds(crew, "one")
    theirs = Intent("Theirs", ["docs"], [Criterion("c1", check="true")], branch="main")
    ledger(crew.repo.open()).append("Theirs", theirs, Actor("Ann", "ann@example.com", "ann@example.com"))
    assert crew.run("crank", "--dry-run")["waves"] == [[own]]
