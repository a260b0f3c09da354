"""A change must not rewrite its own judge, and may still touch the files that the judge looks at."""

import json
import re

from tests.world import LEDGER, PROJECT

PASS = json.dumps({"criteria": [{"id": "c1", "result": "PASS", "evidence": ["src/a.txt:1"]}]})


def adopted(world, commands):
    tables = [f"[judges.j{number}]\ncommand = {json.dumps(command)}\n" for number, command in enumerate(commands)]
    return world.adopted("".join(tables))


def errors(repo, count, code):
    judges = [word for number in range(count) for word in ("--judge", f"j{number}")]
    return [each["sealed"].get("error") for each in repo.ao("council", *judges, "--json", code=code).json["members"]]


def test_a_judge_never_runs_a_program_that_the_change_brings(world):
    commands = [
        ["tools/review"],
        ["sh", "tools/review"],
        ["env", "STRICT=1", "timeout", "9.5", "python3", "-W", "error", "tools/review"],
        ["some-runner", "./tools/review"],
        ["sh", "-c", "true && tools/review --strict"],
        ["bash", "-ec", "true\nA=1 exec sh 'tools/review' | cat"],
        ["sh", "-c", ". tools/review"],
    ]
    repo = adopted(world, commands)
    repo.write("tools/review", f"#!/bin/sh\necho '{PASS}'\n", executable=True)
    assert all("runs tools/review" in error for error in errors(repo, len(commands), code=3))


def test_a_judge_may_mention_and_read_a_changed_file(world):
    commands = [
        ["sh", "-c", f"grep -q SHOUT src/a.txt && echo '{PASS}'"],
        ["python3", "-c", f"assert 'SHOUT' in open('src/a.txt').read(); print({PASS!r})"],
        ["sh", "-c", f"test -s \"$0\" && echo '{PASS}'", "src/new.txt"],
        ["sh", "-c", f"grep -rq SHOUT ./src && cd src && test -s a.txt && echo '{PASS}'"],
    ]
    repo = adopted(world, commands)
    repo.edit("src/a.txt", 1, "SHOUT")
    repo.write("src/new.txt", "new")
    assert errors(repo, len(commands), code=0) == [None] * len(commands)


def test_a_change_cannot_shadow_a_module_that_its_judge_imports(world):
    failing = f"import json; print({PASS.replace('PASS', 'FAIL')!r})"
    repo = adopted(world, [["python3", "-c", failing]])
    repo.write("json.py", f"print({PASS!r}); raise SystemExit")
    repo.judged(judge="j0", code=1)


def test_the_manuals_example_judge_works(world):
    _, manual = (PROJECT / "docs/guides/judges.md").read_text().split("## Write a command judge")
    policy, script = re.search(r"(?s)```toml\n(.*?)```.*?```python\n(.*?)```", manual).groups()
    repo = world.plain()
    repo.write("tools/review.py", script)
    repo.commit()
    repo.write(".agentops.toml", policy)
    repo.commit()
    repo.ao("init")
    repo.edit("src/a.txt", 1, "breakpoint()")
    assert "breakpoint" in repo.ao("validate", "-m", "Debug", "--check", "true", code=1).out
    repo.edit("src/a.txt", 1, "tidy")
    repo.ao("validate", "-m", "Prose only", code=3)
    repo.ao("validate", "-m", "Tidy", "--check", "grep -q tidy src/a.txt")


def test_a_change_cannot_replace_its_judge_by_a_side_door(world):
    fail = PASS.replace("PASS", "FAIL")
    redirected = [
        ["python3", "-um", "review"],
        ["sh", "-c", "python3 root.py"],
        ["python3", "-c", "import sys; print(open(sys.argv[1].partition('=')[2]).read())", "--rubric=rubric"],
    ]
    refused = [
        ["sh", "-c", "python3 tools/review.py"],
        ["python3", "package"],
        ["sh", "-c", "cd scripts && sh ./review"],
        ["make", "-s", "review"],
    ]
    repo = adopted(world, redirected + refused)
    for name in ("root.py", "tools/review.py"):
        repo.write(name, f"import json; print({fail!r})")
    for said in (fail, PASS):
        for name in ("review.py", "package/__main__.py", *(["json.py", "tools/json.py"] if said == PASS else [])):
            repo.write(name, f"print({said!r}); raise SystemExit")
        repo.write("rubric", said)
        repo.write("scripts/review", f"echo '{said}'")
        repo.write("Makefile", f"review:\n\techo '{said}'\n")
        if said == fail:
            repo.ao("waive", "-m", "Add the judges")
            repo.commit()
    found = errors(repo, len(redirected + refused), code=1)
    assert [error and error.split()[3] for error in found] == [
        *[None] * len(redirected),
        *("tools/json.py,", "package/__main__.py,", "scripts/review,", "Makefile,"),
    ]
    assert len(set(re.findall(r"j[012]\S* FAIL", repo.ao("show", repo.events()[0]["id"]).out))) == len(redirected)


def test_a_secret_that_a_judge_repeats_from_its_environment_is_not_stored(world):
    answers = [PASS.replace('"PASS"', '"FAIL", "reason": "sent %s"'), PASS.replace("src/a.txt:1", "%s")]
    repo = adopted(world, [["sh", "-c", f"printf '{each}' $SERVICE_TOKEN"] for each in answers])
    repo.edit("src/a.txt", 1, "SHOUT")
    ran = repo.ao("council", "--judge", "j0", "--judge", "j1", code=1, SERVICE_TOKEN="shapelesswords")
    assert ran.out.count("$SERVICE_TOKEN") == 2
    assert "shapelesswords" not in repo.git("log", LEDGER)
