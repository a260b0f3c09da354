import re
import sys

from tests.docs.pages import REFERENCE


def test_the_program_that_knows_only_the_format_appends_a_valid_event(repo):
    page = (REFERENCE / "ledger-format.md").read_text(encoding="utf-8")
    repo.run(sys.executable, "-c", re.search(r"(?s)```python\n(.*?)```", page)[1])

    assert repo.ao("verify", "--json").json["ok"]
    assert "Run make proto before pytest" in repo.ao("search", "proto").out
