import re
import sys

import pytest

from agentops.api import AgentOpsError, Criterion, Handoff, Intent, Learning, Ledger, Status, Verdict, Waiver
from tests.world import PROJECT

LESSON = "When you edit src/a.txt, keep line 1 short: the parser reads only 80 bytes"


def test_a_program_and_the_command_line_share_one_ledger(repo):
    ledger = Ledger(repo.path / "src")
    intent = ledger.append(Intent("Say done", ["src"], [Criterion("c1", check="grep -q done src/a.txt")]))
    repo.edit("src/a.txt", 1, "done")
    repo.git("add", "-A")
    assert [each.path for each in ledger.gate().uncovered] == ["src/a.txt"]

    verdict = repo.ao("validate", "--json").json["id"]
    assert ledger.gate().allowed
    repo.commit()
    learning = ledger.append(Learning(LESSON, ["src/a.txt"], intent.id))
    handoff = ledger.append(Handoff("The token is ghp_" + "a" * 30))

    assert ledger.gate("HEAD^..HEAD").allowed
    assert ledger.audit().totals[Status.TESTED] == 1
    assert [each.id for each in ledger.events(intent=intent.id[:8])] == [handoff.id, learning.id, verdict, intent.id]
    assert [each.body.result for each in ledger.events(Verdict, path="src")] == ["PASS"]
    assert handoff.body.summary == "The token is [redacted]" and learning.body.anchors
    assert repo.ao("verify", "--json").json["events"] == len(list(ledger.events()))


def test_an_intent_keeps_its_kind(world):
    intent = Intent("Tidy", ["src"], [Criterion("c1", "It reads better")], kind="refactor")
    assert Ledger(world.plain().path).append(intent).body.kind == "refactor"


def test_append_opens_no_gate_and_takes_nothing_unsound(repo):
    ledger = Ledger(repo.path)
    repo.edit("src/a.txt", 1, "new")
    verdict = ledger.get(repo.judged()["id"]).body
    before = repo.tip()
    for cause, body in {
        "not Verdict": verdict,
        "not Waiver": Waiver("Because", verdict.facts.candidate),
        "needs a criterion": Intent("Title", ["src"], []),
        "Expected `array`": Intent("Title", "src", []),
        "no intent has the id": Learning(LESSON, intent="0" * 64),
    }.items():
        with pytest.raises(AgentOpsError, match=cause):
            ledger.append(body)
    assert repo.tip() == before


def test_the_example_in_the_docs_runs(ann):
    ann.land("src/a.txt", 1, "Judged")
    example = re.search(r"```python\n(.*?)```", (PROJECT / "docs/reference/api.md").read_text(), re.DOTALL)[1]

    assert "PASS Judged" in ann.run(sys.executable, "-c", example).out


@pytest.mark.parametrize("limit", [0, -1])
def test_a_limit_that_would_hide_commits_is_refused(repo, limit):
    with pytest.raises(AgentOpsError, match="1 or more"):
        Ledger(repo.path).audit(limit=limit)
