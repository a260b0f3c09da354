"""Goals, plans and epics that become several intents, and how a run ends."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from agentops.events.intent import Intent
from agentops.runs.committing import conventional
from tests.crew import FIX, PLAN, Crew, wait_for
from tests.items.fake_trackers import GitHub
from tests.model_server import Hang, Structured, Text, Write
from tests.world import LEDGER, judge_table, tool

pytest_plugins = ["tests.model_server", "tests.items.fake_trackers"]

# It fails what is called risky before the work, and what is not there afterwards. A postmortem has proposals.
_JUDGE = """
import json, sys
packet = json.load(sys.stdin)
mode, intent = packet.get("mode"), packet["intent"]
bad = (mode == "premortem" and "risky" in intent["title"]) or (mode == "research" and "missing" in intent["title"])
said = [dict(id=c["id"], result="FAIL" if bad else "PASS", reason="it is unsound" if bad else "fine",
             evidence=["src/a.txt:1"]) for c in intent["criteria"]]
proposals = [dict(kind="work", text="Fix the first line of a.txt", paths=["src/a.txt"]),
             dict(kind="learning", text="Append to src/a.txt, never rewrite it, because b.txt mirrors it", paths=[])]
print(json.dumps({"criteria": said, "findings": [], "proposals": proposals}))
"""
# The worker makes each file that its criteria name.
_TOUCH_NAMED = 'for f in $(printf %s "$prompt" | grep -o "make src/[a-z]*" | cut -c6-); do echo made > "$f"; done'
_WORKER = ["sh", "-c", f'prompt=$(grep "^c[0-9]*:"); {_TOUCH_NAMED}']


@pytest.fixture
def crew(world):
    return Crew(world, judge_table("wise", script=_JUDGE) + f"[workers.maker]\ncommand = {json.dumps(_WORKER)}\n")


def waves(report):
    return {each["title"]: each.get("wave", 1) for each in report["waves"]}


def test_a_failed_premortem_goes_back_to_planning_a_bounded_number_of_times(crew):
    crew.plans({"intents": [PLAN | {"title": "A risky fix"}]})
    report = crew.run("rpi", "phased", "Fix a", "--from=implementation", "--premortem", "--judge", "wise", code=1)
    assert crew.calls == ["plan"] * 3
    assert "risks: it is unsound" in crew.prompt("plan", 2)

    crew.plans(PLAN)
    assert crew.subjects(crew.run(*report["next"][0].split()[1:])) == ["Fix a"]
    assert "A risky fix" not in crew.repo.ao("intent", "list").out


def test_a_plan_file_is_built_in_waves_and_a_part_that_needs_no_change_is_judged(crew):
    plan = "# Two files\n## 1. One\n- [ ] make src/one\n## 2. Ticked\n- [x] a.txt is there\n"
    plan += "## 3. Two\nDepends on: None\n- [ ] make src/two\n## 4. Ticked but missing\n- [x] c.txt is there\n"
    crew.repo.write("../plan.md", plan)
    assert "only a judge" in crew.repo.refused("rpi", "start", "../plan.md")
    assert "no such file" in crew.repo.refused("rpi", "start", "docs/plan.md")

    report = crew.run("rpi", "start", "../plan.md", "--worker", "maker", "--judge", "wise", code=3)

    assert crew.subjects(report) == ["1. One", "3. Two"]
    assert report["reason"] == "2 of 4 intents were committed, and 1 needed no change"
    assert "it is unsound" in report["tasks"][-1]["reason"]


def test_a_plan_that_the_branch_has_already_ends_with_nothing_to_resume(crew):
    crew.repo.write("../plan.md", "# Fix a\n- [ ] It is fixed. Check: `grep -q fixed src/a.txt`\n")
    crew.repo.git("merge", crew.run("rpi", "start", "../plan.md")["branch"])

    report = crew.run("rpi", "start", "../plan.md", code=3)

    assert report["state"] == "finished"
    assert "has all of the plan already" in report["reason"]
    assert not report.get("next")


def test_an_epic_gets_scopes_from_the_planner_and_ends_in_a_pull_request(crew, serve):
    github = serve(GitHub, crew.repo)
    github.issues = {1: ("Loans", ""), 2: ("Add one", ""), 3: ("Add @two", ""), 4: ("Add three", "")}
    github.children, github.blockers = {1: [2, 3, 4]}, {4: [2]}
    assert "no remote" in crew.repo.refused("rpi", "start", "1", "--pr")
    crew.repo.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -qu origin main")
    crew.plans({"scopes": [{"part": n, "scope": [f"src/{n}"]} for n in (1, 2, 3)]})
    crew.on("implement", 'ao show "$AGENTOPS_INTENT" --json | grep -o "src/[0-9]" | head -1 | xargs touch')

    report = crew.run("rpi", "start", "1", "--judge", "yes", "--pr")

    assert waves(report) == {"Add one": 1, "Add @two": 1, "Add three": 2}
    assert crew.world.origin.git("rev-parse", report["branch"]) == report["commit"]
    assert crew.world.origin.git("rev-parse", LEDGER)
    (opened,) = github.opened
    assert (opened["title"], opened["head"], opened["base"]) == ("Loans", report["branch"], "main")
    assert "- `Add @two`: PASS" in opened["body"]
    assert opened["body"].count("Closes #") == 4
    assert crew.run("rpi", "resume", "--pr")["pull_request"] == report["pull_request"]
    assert len(github.opened) == 1


def test_a_bead_is_an_issue_and_not_a_goal_and_its_text_stays_out_of_the_ledger(crew):
    assert "looks like an item" in crew.repo.refused("rpi", "start", "ag-0058.2")
    bead = {"id": "ag-0058.2", "title": "a is broken", "description": "A private customer saw it in @secrets"}
    crew.repo.write(".beads/issues.jsonl", json.dumps(bead))

    report = crew.run("rpi", "start", "ag-0058.2")

    assert report["title"] == "a is broken"
    assert "A private customer saw it in \\@secrets" in crew.prompt("plan")
    assert crew.repo.ao("show", report["intent"], "--json").json["item"] == "beads:ag-0058.2"
    assert "private customer" not in crew.repo.git("log", LEDGER)


def test_a_postmortem_proposes_learnings_and_next_work_that_evolve_takes_up(world):
    crew = Crew(world, judge_table("wise", script=_JUDGE), {"GOALS.yaml": "goals: [{id: a, weight: 1, check: ls}]"})
    report = crew.run("rpi", "start", crew.intent("Add x", "src/x", "ls src/x", work="touch src/x"), "--judge", "wise")

    (work,) = report["next_work"]
    assert report["next"] == [f"git merge {report['branch']}", f"ao rpi start {work['item']}"]
    assert "b.txt mirrors it" in report["learnings"][0]["text"]
    assert crew.repo.ao("item", "list", "--ready", "--json").json["id"] == work["item"]
    assert report["branch"] in crew.repo.ao("handoff", "new", "Done", "--json").json["next_steps"][0]

    assert crew.subjects(crew.run("evolve", "--max-cycles", "2")) == ["Fix a"]
    assert work["text"] in crew.prompt("plan")
    assert crew.run("evolve")["tasks"] == []
    world.here.write("home/.config/evolve/KILL", "")
    assert "KILL exists" in crew.repo.refused("evolve")


_SUITE = {
    "pytest.ini": "[pytest]\npythonpath = src\n",
    ".gitignore": "__pycache__\n",
    "src/price.py": "def price():\n    return 10\n",
    "tests/test_price.py": "from price import price\n\ndef test_price():\n    assert price() > 0\n",
}


def _module(name, value, imports=""):
    return f"{imports}def {name}():\n    return {value}\n"


def _test(name, expected):
    return f"from {name} import {name}\n\ndef test_{name}():\n    assert {name}() == {expected}\n"


def _part(name, *needs, title=None):
    scope = [f"src/{name}.py", f"tests/test_{name}.py"]
    criteria = [{"text": f"{name} works", "check": None}]
    return PLAN | {"title": title or f"Work on {name}", "scope": scope, "criteria": criteria, "needs": needs}


class _Model:
    """Plans four intents, the first time badly. One is wrong at first, and two pass only apart."""

    def __init__(self):
        self.hang_at, self.hung = None, threading.Event()

    def respond(self, request):
        occasion, steps = self._session(request.text)
        if occasion == self.hang_at:
            self.hung.set()
            return Hang()
        return [*steps, Text("done")][min(len(request.tool_results), len(steps))]

    def _session(self, text):
        if "Research this repository" in text:
            return "research", []
        if "Plan the smallest change" in text:
            again = "A premortem failed the last plan" in text
            first = _part("price", title=None if again else "A risky price")
            parts = [first, _part("tax"), _part("total", 1, 2), _part("label", 1)]
            return "replan" if again else "plan", [Structured({"intents": parts})]
        if "Implement the intent" in text:
            return self._work(text)
        occasion = "premortem" if "has not been done yet" in text else "judge"
        result = "FAIL" if occasion == "premortem" and "A risky price" in text else "PASS"
        answer = {"criteria": [{"id": "c1", "result": result, "reason": "seen", "evidence": ["src/price.py:1"]}]}
        if "The work below is over" in text:
            occasion, answer["proposals"] = "postmortem", [{"kind": "work", "text": "Round the tax", "paths": []}]
        return occasion, [Structured(answer | {"findings": []})]

    def _work(self, text):
        name = next(name for name in ("price", "tax", "total", "label") if f"c1: {name} works" in text)
        repairs = "Repair these findings" in text
        source, expected = {
            "price": (_module("price", 20), 20),
            "tax": (_module("tax", 1) if repairs else _module("tax", "price() // 10", "from price import price\n"), 1),
            "total": (_module("total", 21 if repairs else 0), 21),
            "label": (_module("label", "'EUR'"), "'EUR'"),
        }[name]
        steps = [Write(f"src/{name}.py", source), Write(f"tests/test_{name}.py", _test(name, expected))]
        return f"{name} repair" if repairs else name, steps


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runtime", "kills"), [("claude", []), ("codex", ["replan", "tax", "tax repair", "total repair", "postmortem"])]
)
def test_the_real_program_replans_builds_in_waves_and_repairs_a_fail_and_a_clash(world, model, runtime, kills):
    # Loading this environment's plugins would take half of each of the many test runs.
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    model.install(runtime)
    crew, scripted = Crew(world, files=_SUITE), _Model()
    model.respond = scripted.respond
    command = ("rpi", "start", "Sell with tax", "--worker", runtime, "--premortem")
    for scripted.hang_at in kills:
        scripted.hung.clear()
        runner = crew.spawn(*command)
        wait_for(lambda: scripted.hung.is_set() or runner.poll() is not None)  # noqa: B023
        runner.send_signal(signal.SIGKILL)
        assert runner.wait() == -signal.SIGKILL
        command = ("rpi", "resume")
    scripted.hang_at = None

    report = crew.run(*command)

    assert waves(report) == {"Work on price": 1, "Work on tax": 1, "Work on total": 2, "Work on label": 2}
    assert crew.subjects(report) == list(waves(report))
    failed = [step for step in report["steps"] if step["outcome"] != "done"]
    assert [step["phase"] for step in failed] == ["premortem", "commit", "validate"]
    assert "tests fail: tests/test_tax.py::test_tax" in failed[1]["detail"]
    assert [work["text"] for work in report["next_work"]] == ["Round the tax"]
    crew.repo.git("merge", report["branch"])
    crew.repo.ao("gate", "range", f"{report['base']}..main")
    crew.repo.run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")


@pytest.mark.parametrize(
    ("title", "kind", "message"),
    [
        ("Add retry backoff.", "change", "feat: add retry backoff"),
        ("Phase 2: Fix the API", "change", "fix: fix the API"),
        ("Docs(cli): Name the flag", "docs", "docs(cli): name the flag"),
        ("Word " * 20, "chore", "chore: word" + " Word" * 12 + "\n\n" + "Word " * 13 + "Word\n" + "Word " * 5 + "Word"),
    ],
)
def test_a_title_is_put_into_the_conventional_form(title, kind, message):
    assert conventional(Intent(title, [], [], kind=kind)) == message


@pytest.mark.slow
def test_commitlint_accepts_the_runs_commit(world):
    commitlint = tool("commitlint", "npm/node_modules/.bin", "runs/node_modules/.bin")
    world.install(tool("node"))
    crew = Crew(world)
    rules = f"{commitlint.removesuffix('.bin/commitlint')}@commitlint/config-conventional/lib/index.js"
    hook = f'#!/bin/sh\nexec {commitlint} --extends {rules} --edit "$1"\n'
    crew.repo.write(".git/hooks/commit-msg", hook, executable=True)
    assert subprocess.run(["git", "commit", "--allow-empty", "-m", "Fix a"], cwd=crew.repo.path).returncode == 1

    assert crew.subjects(crew.run("rpi", "start", crew.intent("Mend a"))) == ["feat: mend a"]


def test_a_worker_words_the_message_for_any_other_rule(world):
    crew = Crew(world)
    hook = '#!/bin/sh\ngrep -q "^\\[src\\] " "$1" || { echo "start with the [folder]"; exit 1; }\n'
    crew.repo.write(".git/hooks/commit-msg", hook, executable=True)
    crew.on("implement", FIX)
    assert "start with the [folder]" in crew.run("rpi", "start", crew.intent(), code=3)["reason"]

    crew.on("commit", """echo '{"subject": "[src] Fix a"}'""")

    assert crew.subjects(crew.run("rpi", "resume")) == ["[src] Fix a"]
    assert "start with the [folder]" in crew.prompt("commit")
