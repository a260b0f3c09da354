import pytest

from agentops.evidence import suite_runs
from agentops.evidence.naming_tests import asks_for_skipped

PASSED = [suite_runs.Test("tests/test_a.py", name) for name in ("test_strip", "test_pager")]
SKIPPED = [suite_runs.Test("tests/test_a.py", name) for name in ("test_unicode", "test_pager_on_windows")]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest tests/test_a.py::test_unicode", True),
        ("pytest -k 'strip or unicode'", True),
        ("pytest -k unicode -q", True),
        ("pytest -k pager", False),
        ('pytest -k "not unicode"', False),
        ("pytest tests/test_a.py", False),
    ],
)
def test_a_check_that_asks_for_a_skipped_test_is_known(command, expected):
    assert asks_for_skipped(command, SKIPPED, PASSED) == expected
