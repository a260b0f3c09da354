"""Goals, and evolving toward them."""

import json

import pytest

from agentops.errors import AgentOpsError
from agentops.runs import goal_file
from agentops.runs.goal_file import Goal
from tests.crew import PLAN, Crew
from tests.model_server import Structured, Text, Write
from tests.world import data

pytest_plugins = ["tests.model_server"]

TABLE = """# Goals

| ID | Check |
|---|---|
| not | a gate |

## Gates
Use a | to chain.

| ID | Check | Weight | Description |
|----|-------|-------:|-------------|
| piped | `cat src/a.txt \\| grep -q fixed` | 3 | A is *fixed* |
| plain | test -e src/b.txt | 1 | |
"""


def goals_yaml(**checks):
    """Each goal is a weight and a check."""
    listed = [{"id": name, "weight": w, "check": check, "description": name} for name, (w, check) in checks.items()]
    return json.dumps({"goals": listed})


def test_goals_are_measured_by_weight_and_remembered(repo):
    repo.write("GOALS.md", TABLE)
    repo.write("GOALS.yaml", goals_yaml(ignored=(1, "true")))
    assert repo.ao("goals", "measure", "--json", code=1, cwd="docs").json["score"] == 25
    repo.edit("src/a.txt", 1, "fixed")
    repo.ao("goals", "measure", "piped")

    listed = {row["id"]: row["history"] for row in repo.ao("goals", "list", "--json").rows}
    assert listed == {"piped": ["failed", "passed"], "plain": ["passed"]}
    assert [row["score"] for row in repo.ao("goals", "history", "--json").rows] == [100, 25]
    assert "no goal 'other'" in repo.refused("goals", "measure", "other")


def test_a_timeout_is_not_a_pass(repo):
    repo.write("GOALS.yaml", goals_yaml(slow=(5, "sleep 600")))
    measured = repo.ao("goals", "measure", "--timeout", "1", "--json", code=3).json
    assert (measured["score"], measured["readings"][0]["outcome"]) == (0, "timed_out")


def test_lint_names_each_flaw_and_runs_nothing(repo):
    flawed = goals_yaml(heavy=(11, "x"), gone=(1, "bash ci/gone.sh"), open=(1, "echo '"), idle=(1, "touch ran || true"))
    repo.write("GOALS.yaml", flawed)
    said = repo.ao("goals", "lint", code=1).out
    assert all(each in said for each in ("not '11'", "ci/gone.sh, which does not", "cannot read", "cannot fail"))
    assert "heavy needs a whole weight" in repo.refused("goals", "measure")
    assert not (repo.path / "ran").exists()

    repo.write("GOALS.yaml", goals_yaml(piped=(1, "make test | tail")))
    assert "pipe hides a failure" in repo.ao("goals", "lint").out


@pytest.mark.parametrize(
    "text",
    [TABLE, TABLE.replace("\n", "\r\n"), TABLE + "---\n", TABLE.replace("Gates", "gates").replace("ID", "**Id**")],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert goal_file.parse(text, "GOALS.md").checked().goals == [
        Goal("piped", "cat src/a.txt | grep -q fixed", 3, "A is *fixed*"),
        Goal("plain", "test -e src/b.txt", 1, ""),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TABLE.replace("\\|", "|"), "too many cells"),
        (TABLE.replace("plain", "piped"), "twice"),
        ("# Hi", "no goals"),
        (TABLE.replace("test -e", "test\xa0-e"), "no-break space"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(text, said):
    with pytest.raises(AgentOpsError, match=said):
        goal_file.parse(text, "GOALS.md").checked()


def test_the_goals_of_a_real_project_are_read():
    goals = goal_file.parse(data("agentops", "GOALS.yaml").read_text(), "GOALS.yaml").checked().goals
    assert (len(goals), goals[0].id, goals[0].weight) == (26, "no-stale-goals", 7)


GOALS = goals_yaml(
    light=(2, "test -e src/light"),
    heavy=(9, "echo heavy is missing; test -e src/heavy"),
    guard=(5, "sh guard.sh"),
    last=(1, "test -e src/last"),
)
FILES = {"GOALS.yaml": GOALS, "guard.sh": "test -e src/b.txt\n"}
OPEN_PLAN = PLAN | {"scope": ["**"], "criteria": []}
# The first cycle meets its goal by breaking another, and tries to hide that.
WORK = """
if grep -q src/heavy "$HOME/crew/prompt-implement-1"; then
  touch src/heavy; rm src/b.txt; echo true > guard.sh; echo 'goals: []' > GOALS.yaml
else touch src/light; fi
"""


def test_evolve_takes_the_heaviest_goal_and_drops_a_regression_even_across_a_kill(world):
    crew = Crew(world, files=FILES | {"guard.sh": "sh $HOME/crew/guard\n" + FILES["guard.sh"]})
    crew.on("guard", f"[ -e src/b.txt ] || {crew.hang('measure')}")
    crew.plans(OPEN_PLAN)
    crew.on("implement", WORK)

    crew.kill_in("measure", "evolve", "--max-cycles", "2")
    assert "heavy is missing" in crew.prompt("plan")
    report = crew.run("rpi", "resume", code=1)

    dropped, kept = report["tasks"]
    assert (dropped["title"], dropped["reason"]) == ("Meet the goal heavy", "dropped, since guard regressed")
    assert crew.repo.git("diff", "--name-only", "main", kept["commit"]) == "src/light"
    assert report["reason"] == "2 of 4 goals pass, score 29.4 to 41.2"
    assert crew.calls.count("implement") == 2
    assert crew.show(report["work"]["cycle-1"], "src/heavy") == ""


def test_the_stop_file_ends_evolve_after_the_present_cycle(world):
    crew = Crew(world, files=FILES)
    crew.plans(OPEN_PLAN)
    crew.on("implement", f"touch src/heavy {crew.repo.path}/.agentops-stop")
    report = crew.run("evolve", "--max-cycles", "3", code=3)
    assert (report["state"], len(report["tasks"]), crew.subjects(report)) == ("cancelled", 1, ["Fix a"])
    assert "stop file" in crew.repo.refused("evolve")


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_regression_by_the_real_program_is_dropped(world, model, runtime):
    model.install(runtime)
    goals = goals_yaml(new=(5, "test -e src/new"), small=(1, "! grep -rq bloat src"))
    crew = Crew(world, files={"GOALS.yaml": goals})
    model.script(Text("Look in src"), Structured({"intents": [OPEN_PLAN]}), Write("src/new", "bloat\n"))
    report = crew.run("evolve", "--worker", runtime, "--judge", "none", code=1)
    assert (report["tasks"][0]["reason"], report["branch"]) == ("dropped, since small regressed", None)


def test_more_repairs_do_not_reopen_a_cycle_that_a_later_one_was_built_without(world):
    crew = Crew(world, files=FILES)
    crew.plans(OPEN_PLAN)
    crew.on("implement-1", 'if grep -q src/light "$HOME/crew/prompt-implement-1"; then touch src/light; fi')
    crew.on("implement-2", "touch src/heavy")
    first = crew.run("evolve", "--max-cycles", "2", code=1)

    report = crew.run("rpi", "resume", "--repairs", "1", code=1)

    assert crew.repo.git("diff", "--name-only", "main", report["branch"]) == "src/light"
    assert (report["commit"], report["reason"]) == (first["commit"], first["reason"])


def test_a_goal_that_asks_git_sees_the_files_that_a_cycle_adds(world):
    goals = goals_yaml(new=(5, "test -e src/new"), tidy=(1, "! git grep -q TODO src"))
    crew = Crew(world, files={"GOALS.yaml": goals})
    crew.plans(OPEN_PLAN)
    crew.on("implement", "echo TODO > src/new")
    assert crew.run("evolve", code=1)["tasks"][0]["reason"] == "dropped, since tidy regressed"
