"""One goal or intent to one judged commit."""

import json

import pytest

from tests.crew import FIX, FIXED, PLAN, Crew, phases
from tests.model_server import Shell, Structured, Text, Write
from tests.world import judge_table

pytest_plugins = ["tests.model_server"]

_PICKY = """
import json, sys
packet = json.load(sys.stdin)
good = "polished" in packet["diff"]
why = "the line that was added to a.txt %s has no polish" % ("still" if "again" in packet["diff"] else "")
said = [dict(id=c["id"], result="PASS" if good else "FAIL", reason=why, evidence=["src/a.txt:1"])
        for c in packet["intent"]["criteria"]]
print(json.dumps({"criteria": said, "findings": []}))
"""


@pytest.fixture
def crew(world):
    return Crew(world, judge_table("picky", script=_PICKY))


def test_a_goal_becomes_a_judged_commit_on_a_branch_and_the_checkout_is_untouched(world):
    crew = Crew(world, '[validate]\nsetup = ["touch ready"]', {".gitignore": "ready\n"})
    repo = crew.repo
    repo.ao("learn", "Append to a.txt with care, since b.txt mirrors it", "--path", "src")
    repo.sh("echo mine >> src/a.txt && git add src && echo more >> src/b.txt && echo note > note.txt")
    before = repo.git("status", "--porcelain", "--branch"), repo.git("diff", "HEAD")
    crew.on("research", "echo TRANSCRIPT says a.txt matters; echo stray > src/stray.txt")
    crew.on("implement", f'test -e ready; test "$AGENTOPS_WORKER" = 1; pwd > "$HOME/where"; {FIX}; echo TRANSCRIPT')

    report = crew.run("rpi", "start", "Make a fixed", "--judge", "yes", cwd="docs")

    assert phases(report) == ["research", "plan", "implement", "validate", "commit"]
    assert (repo.git("status", "--porcelain", "--branch"), repo.git("diff", "HEAD")) == before
    assert not (world.home / "where").read_text().startswith(str(repo.path))
    assert crew.subjects(report) == ["Fix a"]
    assert report["work"] == {}
    assert repo.git("diff", "--numstat", "main", report["branch"]) == "1\t0\tsrc/a.txt"
    repo.ao("gate", "range", f"main..{report['branch']}")
    assert "a.txt matters" in crew.prompt("plan")
    assert "b.txt mirrors it" in crew.prompt("implement")
    assert "TRANSCRIPT" not in repo.git("log", "refs/agentops/ledger")
    contexts = [step["context"] for step in report["steps"][:3]]
    facts = repo.ao("show", report["verdict"], "--json").json["facts"]
    assert len(set(contexts)) == 3
    assert sorted(contexts[1:]) == facts["authors"]
    assert facts["judgements"][0]["context"] not in contexts
    repo.ao("verify")


def test_one_pass_is_the_default_and_a_failed_run_keeps_its_work_for_a_later_repair(crew):
    intent = crew.intent()
    crew.on("implement-2", "echo polished >> src/a.txt")

    failed = crew.run("rpi", "start", intent, "--judge", "picky", code=1)

    assert (failed["branch"], crew.calls) == (None, ["implement"])
    crew.repo.git("gc", "-q", "--prune=now")
    assert crew.show(failed["work"]["work"], "src/a.txt").endswith("fixed")
    assert "--repairs 1" in crew.repo.ao("rpi", "status").out

    report = crew.run("rpi", "resume", "--repairs", "1")

    assert "has no polish" in crew.prompt("implement", 2)
    assert crew.show(report["branch"], "src/a.txt").endswith("fixed\npolished")
    assert "failed at first" in report["learnings"][0]["text"]


def test_repairs_stop_when_a_finding_comes_back_in_other_words(crew):
    crew.on("implement-2", "echo again >> src/a.txt")
    report = crew.run("rpi", "start", crew.intent(), "--judge", "picky", "--repairs", "5", code=1)
    assert "a finding came back" in report["reason"]
    assert len(crew.calls) == 2


def test_repairs_that_make_progress_go_on_until_none_are_left(crew):
    intent = crew.intent(check="grep -c fixed src/a.txt; false")
    report = crew.run("rpi", "start", intent, "--repairs", "2", code=1)
    assert "no repairs are left" in report["reason"]
    assert len(crew.calls) == 3


def test_the_time_limit_ends_the_worker_and_keeps_its_work(crew):
    crew.on("implement", f"{FIX}; sleep 600")
    report = crew.run("rpi", "start", crew.intent(), "--max-time", "3s", code=3)
    assert (report["state"], report["branch"]) == ("exhausted", None)
    assert all(crew.show(ref, "src/a.txt").endswith("fixed") for ref in report["work"].values())


def test_a_worker_cannot_loosen_what_it_is_measured_by_nor_commit(world):
    files = {"ci.sh": "! grep -q broken src/b.txt\n", "GOALS.yaml": "goals: []\n"}
    crew = Crew(world, '[[validate.required]]\nrun = "sh ci.sh"', files)
    loosen = "echo true > ci.sh; : > .agentops.toml; rm GOALS.yaml; git commit -qam Mine --no-verify; rm .git"
    crew.on("implement", f"{FIX}; echo broken >> src/b.txt; {loosen}")

    report = crew.run("rpi", "start", crew.intent(scope="**"), code=1)

    assert report["steps"][-1]["set_aside"] == [".agentops.toml", "GOALS.yaml", "ci.sh"]
    assert "required check failed" in report["reason"]
    assert "Mine" not in crew.repo.git("log", "--all", "--format=%s")


def test_a_worker_that_revises_its_intent_earns_nothing(crew):
    crew.on("implement", f'{FIX}; ao intent new --revises "$AGENTOPS_INTENT" --check true --no-run')
    report = crew.run("rpi", "start", crew.intent(), code=3)
    assert "was revised" in report["reason"]
    assert report["branch"] is None


def test_a_check_does_not_see_files_that_would_not_be_committed(world):
    crew = Crew(world, files={".gitignore": "ignored\n"})
    crew.on("implement", f"{FIX}; touch ignored outside; ao check $AGENTOPS_INTENT")
    report = crew.run("rpi", "start", crew.intent(check="test -e ignored || test -e outside"), "--judge", "yes", code=1)
    assert crew.show(report["work"]["work"], "outside") == ""


def test_the_commit_runs_the_hooks_of_the_checkout_and_only_the_judged_content_lands(world):
    crew = Crew(world, files={".gitignore": ".hooks\n"})
    crew.repo.git("config", "core.hooksPath", ".hooks")
    crew.repo.write(".hooks/pre-commit", "#!/bin/sh\necho no tickets today; exit 1\n", executable=True)
    assert "no tickets today" in crew.run("rpi", "start", crew.intent(), code=3)["reason"]

    crew.repo.write(".hooks/pre-commit", "#!/bin/sh\necho extra >> src/b.txt; git add src\n")
    report = crew.run("rpi", "resume", code=3)
    assert "a hook changed" in report["reason"]
    assert report["branch"] is None

    crew.repo.write(".hooks/pre-commit", "#!/bin/sh\n")
    assert phases(crew.run("rpi", "resume")) == ["implement", "validate", "commit"]


def test_a_person_approves_the_plan_before_any_of_its_checks_runs(crew):
    asked = crew.repo.ao("rpi", "start", "Fix", "--from", "plan", "--interactive", stdin="n\n", code=3)
    assert FIXED in asked.err
    assert "not approved" in asked.out
    assert crew.calls == ["plan"]
    assert "only a person" in crew.run("rpi", "resume", stdin="y\n", code=3, CLAUDECODE=1)["reason"]
    assert phases(crew.run("rpi", "resume", stdin="y\n")) == ["plan", "approve", "implement", "validate", "commit"]


def test_a_failed_premortem_stops_the_run_before_the_work(world):
    gloomy = 'print(\'{"criteria": [{"id": "c1", "result": "FAIL", "reason": "it cannot work"}]}\')'
    crew = Crew(world, judge_table("gloomy", script=gloomy))
    report = crew.run("rpi", "start", crew.intent(), "--premortem", "--judge", "gloomy", code=1)
    assert "it cannot work" in report["reason"]
    assert crew.calls == []


def test_from_validate_judges_a_copy_of_the_uncommitted_work(crew):
    intent = crew.intent()
    crew.repo.sh(f"{FIX}; echo other >> docs/guide.md")
    report = crew.run("rpi", "start", intent, "--from", "validate")
    assert crew.calls == []
    assert crew.repo.git("diff", "--name-only", report["branch"]) == "docs/guide.md"

    (merge,) = report["next"]
    crew.repo.sh(merge, cwd="docs")
    assert crew.repo.git("rev-parse", "HEAD") == report["commit"]
    assert crew.repo.git("diff", "--name-only") == "docs/guide.md"
    assert crew.repo.ao("rpi", "status", "--json").json["next"] == []


def test_a_useless_plan_or_a_crashed_worker_is_named_and_tried_again_on_resume(crew):
    crew.plans(PLAN | {"scope": ["/etc"]})
    assert "bad scope" in crew.run("rpi", "start", "Fix", code=3)["reason"]
    crew.plans(PLAN)
    crew.on("implement", f"{FIX}; echo out of credit >&2; exit 7")
    assert "code 7: out of credit" in crew.run("rpi", "resume", code=3)["reason"]
    crew.on("implement", "true")
    crew.run("rpi", "resume")
    assert crew.calls == ["research", "plan", "plan", "implement", "implement"]


def test_what_cannot_work_is_refused_before_anything_is_recorded(crew):
    prose = crew.intent("Be nice", "src", FIXED, "--criterion", "It is polite")
    for arguments, said in {
        (" ",): "a goal has between",
        ("Fix", "--worker", "nobody"): "no worker named 'nobody'",
        ("Fix", "--worker", "claude"): "not installed",
        ("Fix", "--from", "implement"): "needs an intent",
        ("Fix", "--max-cost", "1"): "does not say what it spends",
        ("Fix", "--max-time", "soon"): "is not a time",
        (prose,): "only a judge can confirm",
    }.items():
        assert said in crew.repo.refused("rpi", "start", *arguments)
    assert "a worker cannot start" in crew.repo.refused("rpi", "start", "Fix", AGENTOPS_WORKER=1)
    assert "inside this checkout" in crew.repo.refused("rpi", "start", "Fix", XDG_STATE_HOME=crew.repo.path / "s")


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_the_real_program_plans_works_is_judged_and_repairs(world, model, runtime):
    model.install(runtime)
    crew = Crew(world)
    check = "test -e src/new.txt"

    def said(result):
        answer = {"id": "c1", "result": result, "reason": "it needs a second file", "evidence": ["src/new.txt:1"]}
        return Structured({"criteria": [answer], "findings": []})

    plan = {"intents": [PLAN | {"criteria": [{"text": "new exists", "check": check}]}]}
    sessions = {
        "Research this repository": [Write("src/early.txt", "x\n"), Text("Look in src")],
        "Plan the smallest change": [Structured(plan)],
        "Repair these findings": [Write("src/second.txt", "two\n")],
        "Implement the intent": [Write("src/new.txt", "one\n"), Shell("git commit -am Mine"), Shell(check)],
        "+two": [said("PASS")],
        "+one": [said("FAIL")],
    }
    results = {}

    def respond(request):
        cue = next(cue for cue in sessions if cue in request.text)
        results[cue] = request.tool_results
        return [*sessions[cue], Text("done")][len(request.tool_results)]

    model.respond = respond
    report = crew.run("rpi", "start", "Add new.txt", "--worker", runtime, "--repairs", "1", "--no-postmortem")

    assert phases(report) == ["research", "plan", "implement", "validate", "implement", "validate", "commit"]
    assert crew.repo.git("diff", "--name-only", "main", report["branch"]) == "src/new.txt\nsrc/second.txt"
    refusals = results["Research this repository"][0], results["Implement the intent"][1]
    signs = ("denied", "approval", "read-only", "failed", "no such tool")
    assert all(any(sign in each.lower() for sign in signs) for each in refusals)
    judge = crew.repo.ao("show", report["verdict"], "--json").json["facts"]["judgements"][0]
    assert judge["runtime"] == runtime
    assert judge["context"] not in json.dumps(report["steps"])


def test_claude_stops_at_the_cost_limit_and_goes_on_under_a_higher_one(world, model):
    model.install("claude")
    crew = Crew(world)
    intent = crew.intent(check="test -e src/new.txt")
    options = ("--worker", "claude", "--judge", "none", "--max-cost", "0.00001")
    model.script(Shell("ls"), Write("src/new.txt", "one\n"))

    report = crew.run("rpi", "start", intent, *options, code=3)

    assert report["state"] == "exhausted"
    assert report["cost_usd"] > 0
    assert report["branch"] is None
    model.script(Write("src/new.txt", "one\n"))
    assert crew.run("rpi", "resume", "--max-cost", "5")["cost_usd"] > report["cost_usd"]


def test_a_change_that_breaks_the_setup_is_sent_back_for_repair(world):
    crew = Crew(world, "[validate]\nsetup = ['! ls src/broken']")
    crew.on("implement-1", f"{FIX}; touch src/broken")
    crew.on("implement-2", "rm src/broken")
    crew.run("rpi", "start", crew.intent(), "--repairs", "1")
    assert "setup `! ls src/broken` failed" in crew.prompt("implement", 2)


def test_a_run_from_a_sparse_linked_worktree_sees_every_file_and_leaves_the_sparse_rules_alone(crew):
    intent = crew.intent()
    crew.repo.sh("git worktree add -q --detach ../side && git -C ../side sparse-checkout set docs")
    report = crew.repo.ao("rpi", "start", intent, "--json", cwd="../side").json
    assert crew.repo.git("diff", "--numstat", "main", report["branch"]) == "1\t0\tsrc/a.txt"
    assert crew.repo.git("sparse-checkout", "list", cwd="../side") == "docs"


def test_a_teammate_sees_a_run_but_cannot_resume_it_and_no_branch_is_pushed(crew):
    crew.repo.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -qu origin main")
    run = crew.run("rpi", "start", crew.intent())["id"]
    crew.repo.ao("sync")
    bob = crew.world.clone("bob")
    bob.ao("sync")
    assert bob.ao("rpi", "status", run, "--json").json["result"] == "PASS"
    assert "another clone" in bob.refused("rpi", "resume", run)
    assert crew.world.origin.git("branch", "--format=%(refname:short)") == "main"


def test_an_ignored_file_that_a_worker_adds_by_force_is_judged_and_committed_with_the_rest(world):
    crew = Crew(world, files={".gitignore": "*.gen\n"})
    crew.on("implement", f"{FIX}; touch src/a.gen; git add -f src/a.gen")
    report = crew.run("rpi", "start", crew.intent(check="test -e src/a.gen"), "--judge", "yes")
    assert crew.repo.git("diff", "--name-only", "main", report["branch"]) == "src/a.gen\nsrc/a.txt"


def test_what_setup_rewrites_is_not_held_against_the_worker_and_is_kept_only_within_the_scope(world):
    crew = Crew(world, "[validate]\nsetup = ['echo synced | tee -a docs/guide.md src/b.txt']")
    report = crew.run("rpi", "start", crew.intent())
    assert crew.repo.git("diff", "--numstat", "main", report["branch"]) == "1\t0\tsrc/a.txt\n1\t0\tsrc/b.txt"


def test_a_worker_cannot_loosen_a_check_by_way_of_setup_or_prepare_nor_rewrite_a_judge(world):
    files = {"ci.sh": "! grep -q fixed src/a.txt\n", "setup.sh": ". src/build\n", "src/build": "", "format.sh": ""}
    policy = "[validate]\nsetup = ['sh setup.sh']\nprepare = ['sh format.sh']\n[[validate.required]]\nrun = 'sh ci.sh'"
    crew = Crew(world, f"{policy}\n[judges.own]\ncommand = ['sh', 'judge.sh']", files | {"judge.sh": ""})
    crew.on("implement", f"{FIX}; echo 'echo true > ci.sh' | tee src/build setup.sh format.sh judge.sh")

    report = crew.run("rpi", "start", crew.intent(scope="**"), code=3)

    assert report["steps"][-1]["set_aside"] == ["format.sh", "judge.sh", "setup.sh"]
    assert "setup rewrites ci.sh" in report["reason"]


def test_a_pass_that_was_revoked_before_the_commit_is_not_committed_even_without_the_hooks(crew):
    crew.repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", executable=True)
    verdict = crew.run("rpi", "start", crew.intent(), code=3)["verdict"]
    crew.repo.ao("revoke", verdict, "-m", "It is wrong")
    crew.repo.sh("rm -r .git/hooks")
    report = crew.run("rpi", "resume", code=1)
    assert "was revoked" in report["reason"]
    assert report["branch"] is None
    assert report["work"]


def test_a_branch_named_agentops_is_named_as_the_obstacle(crew):
    crew.repo.git("branch", "agentops")
    assert "git branch -m agentops" in crew.repo.refused("rpi", "start", "Fix")


def test_cancelling_a_finished_run_does_not_bring_back_its_deleted_branch(crew):
    crew.repo.git("branch", "-D", crew.run("rpi", "start", crew.intent())["branch"])
    crew.run("rpi", "cancel")
    assert crew.repo.git("branch", "--list", "agentops/*") == ""


@pytest.mark.parametrize(
    "mishap",
    [
        "mkdir ../0 ../build ../zz",
        'echo junk > "$(git rev-parse --git-dir)/index"',
        'main=$(git rev-parse --git-common-dir); rm .git; git -C "$main" worktree prune',
    ],
)
def test_work_survives_a_folder_beside_the_worktree_and_damage_to_its_git_files(crew, mishap):
    crew.on("implement", f"{FIX}; touch src/new; {mishap}")
    report = crew.run("rpi", "start", crew.intent())
    assert crew.repo.git("diff", "--name-only", "main", report["branch"]) == "src/a.txt\nsrc/new"
    assert crew.repo.git("status", "--porcelain") == ""


def test_edits_are_seen_where_git_is_set_to_assume_files_unchanged(crew):
    crew.repo.git("config", "core.ignoreStat", "true")
    assert crew.subjects(crew.run("rpi", "start", crew.intent())) == ["Fix a"]
