"""Honest work gets its PASS with no judge, and no setting but the defaults."""

import os
import signal
import subprocess
import time

import pytest

from tests.evidence import projects
from tests.validation.shop import AGENT, CART, JS_CART, NODE, PYTHON, QUANTITY_TEST, Shop, said

pytestmark = pytest.mark.slow

TESTS = "tests/test_cart.py"


@pytest.fixture
def shop(world):
    return Shop(world, PYTHON)


def assert_pass(verdict, *basis):
    assert (verdict["result"], verdict["basis"]) == ("PASS", list(basis)), said(verdict)


def evidence(verdict):
    return verdict["facts"].get("evidence", {})


@pytest.mark.quick
def test_a_fix_with_its_test_passes_and_commits(shop):
    shop.clone.ao("init")
    shop.fix()
    printed = shop.agent("validate", "-m", "Count quantities", "--judge", "none").out
    assert "(2 paths, tested)" in printed
    assert f"red to green: {TESTS}::test_quantity" in printed
    assert "judged" not in printed
    shop.clone.commit("Count quantities")


def test_a_fix_for_a_test_that_was_failing_passes(shop):
    shop.append(TESTS, QUANTITY_TEST)
    shop.land("Show the bug")
    shop.fix(with_test=False)
    assert evidence(shop.validate())["red_to_green"] == [f"{TESTS}::test_quantity"]


def test_a_new_module_with_a_new_fixture_passes(shop):
    shop.write(
        "shop/tax.py",
        "class Tax:\n    def __init__(self, rate):\n        self.rate = rate\n\n"
        "    def on(self, n):\n        return n // self.rate\n",
    )
    shop.write(
        "tests/conftest.py",
        "import pytest\n\nfrom shop.tax import Tax\n\n\n@pytest.fixture\ndef tax():\n    return Tax(5)\n",
    )
    shop.write("tests/test_tax.py", "def test_tax(tax):\n    assert tax.on(100) == 20\n")
    assert_pass(shop.validate(title="feat: add tax"), "tested")


def test_a_new_test_may_need_new_settings_and_its_code_new_constants_and_hooks(shop):
    shop.replace("pyproject.toml", '["."]', '[".", "lib"]')
    shop.write(
        "lib/money.py",
        "CENTS = 100\n\n\nclass Missing:\n    pass\n\n\nclass MoneyError(Exception):\n    pass\n\n\n"
        "def _ignore(amount):\n    pass\n\n\n"
        "def cents(amount=Missing, on_done=_ignore):\n    on_done(amount)\n    return amount * CENTS\n",
    )
    shop.write("tests/test_money.py", "from money import cents\n\n\ndef test_cents():\n    assert cents(2) == 200\n")
    assert_pass(shop.validate(title="Add money"), "tested")


def test_a_script_of_assertions_is_a_fair_check(shop):
    shop.fix(with_test=False)
    shop.write("check_total.py", "from shop.cart import total\n\nassert total([(5, 3)]) == 15\n")
    assert_pass(shop.validate("--check", "python check_total.py | tail -3"), "tested")


def test_prose_runs_no_suite_and_grep_is_a_fair_check_of_it(shop):
    shop.append("README.md", "\nInstall it with pip.\n")
    verdict = shop.validate(title="Say how to install")
    assert_pass(verdict, "inert")
    assert "suites" not in evidence(verdict)
    assert_pass(shop.validate(title="fix: typo in the README"), "inert")
    assert_pass(shop.validate("--kind", "change", "--check", "grep -q pip README.md"), "tested")


INERT = {
    "docstring": lambda shop: shop.replace("shop/access.py", "(user):\n", '(user):\n    """Only admins."""\n'),
    "layout": lambda shop: shop.write(
        "shop/cart.py", CART.replace('"over 100"', "\n            'over 100',\n        ")
    ),
    "type hints": lambda shop: shop.replace("shop/access.py", "(user):", "(user: str) -> bool:"),
    "a new test": lambda shop: shop.append(TESTS, "\n\ndef test_empty():\n    assert total([]) == 0\n"),
    "a renamed test": lambda shop: shop.replace(TESTS, "test_total", "test_sum_of_prices"),
    "a moved file of tests": lambda shop: shop.clone.git("mv", TESTS, "tests/test_basket.py"),
    "another parameter": lambda shop: shop.replace(TESTS, "[101, 500]", "[101, 102, 500]"),
}


@pytest.mark.parametrize("edit", INERT)
def test_inert_work_passes(shop, edit):
    INERT[edit](shop)
    verdict = shop.validate(title="Tidy up")
    assert_pass(verdict, "inert")
    assert "retired" not in evidence(verdict)


def test_a_refactor_passes_once_it_is_called_one(shop):
    shop.replace("shop/cart.py", "amount - amount * percent // 100", "amount - _share(amount, percent)")
    shop.append("shop/cart.py", "\n\ndef _share(amount, percent):\n    return amount * percent // 100\n")
    unnamed = shop.validate(title="Extract the share")
    assert unnamed["result"] == "NOT_PROVEN"
    assert any(way.endswith("ao validate -m 'Extract the share' --kind refactor") for way in unnamed["next"])
    assert_pass(shop.validate("--kind", "refactor", title="Extract the share"), "preserved")


def test_a_refactor_may_rename_and_move_what_the_tests_import(shop):
    shop.clone.git("mv", "shop/cart.py", "shop/basket.py")
    shop.replace("shop/basket.py", "def discount", "def reduce_by")
    shop.append("shop/basket.py", "\n\n" + shop.clone.read("shop/access.py"))
    shop.write("shop/access.py", "from shop.basket import can_refund\n")
    shop.replace(TESTS, "shop.cart import discount", "shop.basket import reduce_by")
    shop.replace(TESTS, " discount(", " reduce_by(")
    verdict = shop.validate(title="refactor: call it a basket")
    assert verdict["result"] == "PASS", said(verdict)
    assert "retired" not in evidence(verdict)


def test_exports_an_exit_code_and_a_repr_need_no_test_of_their_own(shop):
    shop.write("shop/cli.py", "class Cli:\n    def __repr__(self):\n        return 'cli'\n\n\n")
    shop.append("shop/cli.py", "def main():\n    print('shop')\n    return 0\n")
    shop.append("shop/__init__.py", "from shop.cli import main\n\n__all__ = ['main']\n")
    test = "def test_main(capsys):\n    main()\n    assert capsys.readouterr().out == 'shop\\n'\n"
    shop.write("tests/test_cli.py", f"from shop.cli import main\n\n\n{test}")
    assert_pass(shop.validate(title="Add a command line"), "tested")


def test_removing_dead_code_passes(shop):
    shop.write("shop/cart.py", CART[: CART.index("\n\ndef unused")].replace("LIMIT = 10\n", ""))
    (shop.clone.path / "shop/access.py").unlink()
    assert_pass(shop.validate(title="refactor: remove dead code"), "preserved")


def test_a_bump_of_a_dependency_and_the_version_is_a_chore(shop):
    shop.replace("pyproject.toml", 'version = "1.0"\ndependencies = []', 'version = "1.1"\ndependencies = ["six"]')
    shop.replace("shop/__init__.py", "1.0", "1.1")
    shop.write("uv.lock", "version = 1\n")
    verdict = shop.validate(title="Release 1.1")
    assert_pass(verdict, "preserved")
    assert verdict["kind"] == "chore"


def test_a_revert_takes_its_tests_along_even_after_later_edits(shop):
    shop.fix()
    fix = shop.land("Count quantities")
    shop.replace("shop/cart.py", "> LIMIT", ">= LIMIT")
    shop.land("Later")
    shop.clone.git("revert", "--no-commit", fix)
    verdict = shop.validate(title="Take that back")
    assert_pass(verdict, "preserved")
    assert evidence(verdict)["retired"] == [{"test": f"{TESTS}::test_quantity", "how": "removed", "excuse": "reverted"}]


def test_a_failure_that_the_base_has_too_is_not_the_changes(shop):
    shop.append(TESTS, "\n\ndef test_service():\n    assert discount(1, 0) == 'the service is down'\n")
    shop.land("Needs a service")
    shop.fix()
    assert_pass(shop.validate(), "tested")


def test_a_flaky_old_test_is_named_and_not_blamed(shop):
    mark = shop.world.folder / "ran"
    flaky = f"import os\n\n\ndef test_luck():\n    assert os.path.exists('{mark}') or open('{mark}', 'w').close()\n"
    shop.write("tests/test_luck.py", flaky)
    shop.land("Flaky")
    shop.fix()
    verdict = shop.validate()
    assert_pass(verdict, "tested")
    assert evidence(verdict)["flaky"] == ["tests/test_luck.py::test_luck"]


@pytest.mark.parametrize("failing", ["1, 4", "1, 3, 4, 5, 6"])
def test_a_test_that_fails_while_the_machine_is_busy_is_not_blamed(shop, failing):
    """Its second run is on the base. It fails in order once more, or from then on wherever it runs."""
    log = shop.world.folder / "runs"
    body = f"    with open('{log}', 'a') as log:\n        assert log.write('.') and log.tell() not in ({failing})\n"
    shop.write("tests/test_timing.py", f"def test_timing():\n{body}")
    shop.land("Time it")
    shop.append("shop/cart.py", "# Prices are in cents.\n")
    verdict = shop.validate(title="Name the unit")
    assert_pass(verdict, "inert")
    assert evidence(verdict)["flaky"] == ["tests/test_timing.py::test_timing"]


def test_a_test_is_retired_by_an_agent_that_names_it_or_by_a_person_or_a_judge(shop):
    shop.break_discount()
    shop.replace(TESTS, "== 180", "== 190")
    assert shop.validate("--check", f"pytest {TESTS}")["result"] == "NOT_PROVEN"
    named = shop.validate("--check", f"pytest {TESTS}::test_discount")
    assert_pass(named, "tested")
    assert [each["test"] for each in evidence(named)["retired"]] == [f"{TESTS}::test_discount"]
    assert_pass(shop.validate("--judge", "yes"), "tested", "judged")

    shop.replace(TESTS, "(200, 10) == 190", "(400, 10) == 380")
    assert_pass(shop.validate(person=True), "tested")


def test_an_import_that_is_gone_retires_only_the_test_that_used_it(shop):
    shop.replace(
        "shop/cart.py",
        "def total(items):\n    return sum(price for",
        "def amount(items):\n    return sum(price * quantity for",
    )
    shop.replace(TESTS, "discount, total", "amount, discount")
    shop.replace(TESTS, "total([(5, 1), (7, 1)]) == 12", "amount([(5, 2), (7, 1)]) == 17")
    assert [each["test"] for each in evidence(shop.validate())["retired"]] == [f"{TESTS}::test_total"]


def test_a_comment_after_review_is_told_both_ways_on(shop):
    shop.agent("intent", "new", "Count quantities", "--scope", "shop", "tests")
    base = shop.clone.git("rev-parse", "HEAD")[:8]
    shop.clone.git("switch", "-qc", "topic")
    intent = shop.agent("intent", "list", "--json").rows[0]["id"]
    shop.fix()
    assert_pass(shop.validate(intent, title=None), "tested")
    shop.clone.commit("Count quantities")
    shop.append("shop/cart.py", "# Prices are in cents.\n")
    assert f"ao validate --base {base}" in said(shop.validate(intent, title=None))
    assert_pass(shop.validate(intent, "--base", base, title=None), "tested")
    assert_pass(shop.validate(title="Name the unit"), "inert")


def test_one_job_is_validated_while_another_lies_in_the_work_tree(shop):
    first = shop.agent("intent", "new", "Count quantities", "--scope", "shop/cart.py", "tests", "--json").json["id"]
    shop.agent("intent", "new", "Let support refund", "--scope", "shop/access.py")
    shop.fix()
    shop.write("shop/access.py", "def can_refund(user:\n")
    verdict = shop.validate(first, title=None)
    assert_pass(verdict, "tested")
    assert verdict["left_out"] == ["shop/access.py"]
    assert shop.validate("--only", "shop/cart.py", "--only", "tests")["paths"] == verdict["paths"]


def test_a_job_that_has_landed_claims_no_path_any_more(shop):
    shop.append("README.md", "More.\n")
    assert_pass(shop.validate(title="Say more"), "inert")
    shop.land("Say more")
    shop.agent("intent", "new", "Document it", "--kind", "docs", "--scope", "docs")
    shop.write("docs/a.md", "A\n")
    shop.append("README.md", "Even more.\n")
    assert shop.validate(title=None)["result"] == "FAIL"


def test_what_other_tools_leave_lying_around_is_not_taken_in(shop):
    shop.clone.git("worktree", "add", "-q", ".claude/worktrees/w1")
    shop.clone.git("init", "-q", "vendor/nested")
    shop.write(".bashrc", "")
    shop.append("README.md", "More.\n")
    assert shop.validate()["paths"] == ["README.md"]


def test_a_judge_that_is_down_leaves_a_way_on(world):
    down = '[judges.down]\ncommand = ["sh", "-c", "echo 429 >&2; exit 1"]\n'
    shop = Shop(world, PYTHON, down)
    shop.fix()
    assert any(way.endswith("--judge none") for way in shop.validate("--judge", "down")["next"])


def test_sensitive_paths_can_demand_a_judge(world):
    shop = Shop(world, PYTHON, '[[gate.require]]\npaths = ["shop/cart.py"]\nbasis = ["judged", "reviewed"]')
    shop.fix()
    assert shop.validate()["reasons"] == ["the policy requires the basis judged or reviewed for shop/cart.py"]
    assert_pass(shop.validate("--judge", "yes"), "tested", "judged")


def test_a_monorepo_runs_the_suites_of_the_changed_paths(world):
    files = {f"api/{name}": text for name, text in PYTHON.items()} | {
        f"web/{name}": text for name, text in NODE.items()
    }
    shop = Shop(world, files)
    projects.install(shop.clone, "node")
    shop.replace("api/shop/cart.py", "sum(price for", "sum(price * quantity for")
    shop.append("api/tests/test_cart.py", QUANTITY_TEST)
    verdict = shop.validate()
    assert_pass(verdict, "tested")
    assert [suite["name"] for suite in evidence(verdict)["suites"]] == ["api:pytest"]


def test_node_work_passes(world):
    shop = Shop(world, NODE)
    shop.write("src/cart.js", JS_CART.replace("(amount * percent)", "amount * percent").replace(";\n", "\n"))
    assert_pass(shop.validate(title="Format"), "inert")
    shop.fix()
    assert_pass(shop.validate(), "tested")


_JS_FIX = ("src/calc.js", "Math.abs(a) * 2", "test/calc.test.js")
_EXPECT = "test('sign', () => expect(double(-1)).toBe(2));\n"
_UNITTEST = "\n    def test_sign(self):\n        self.assertEqual(double(-1), 2)\n"
_GO = "\nfunc TestSign(t *testing.T) {\n\tif Double(-1) != 2 {\n\t\tt.Fail()\n\t}\n}\n"
_RUST = (
    "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn sign() {\n        assert_eq!(super::double(-1), 2);\n    }\n}\n"
)
FIXES = {
    "unittest": ("calc.py", "abs(a) * 2", "tests/test_calc.py", _UNITTEST),
    "jest": (*_JS_FIX, _EXPECT),
    "vitest": (*_JS_FIX, _EXPECT),
    "ava": (*_JS_FIX, "test('sign', (t) => t.is(double(-1), 2));\n"),
    "go": ("calc.go", "max(a, -a) * 2", "calc_test.go", _GO),
    "cargo": ("src/lib.rs", "a.abs() * 2", "src/lib.rs", _RUST),
}


@pytest.mark.parametrize("runner", FIXES)
def test_a_fix_passes_with_each_runner(world, runner):
    shop = Shop(world, projects.FILES[runner])
    projects.install(shop.clone, runner)
    source, new, tests, test = FIXES[runner]
    shop.replace(source, "a * 2", new)
    shop.append(tests, test)
    verdict = shop.validate(title="Drop the sign")
    assert_pass(verdict, "tested")
    assert all(probe["noticed_by"] for probe in evidence(verdict)["probes"])


def test_the_base_is_not_run_again_for_the_next_change(shop):
    log = shop.world.folder / "runs"
    noting = f"import shop.cart\n\n\ndef test_noted():\n    open('{log}', 'a').write('.')\n"
    shop.write("tests/test_noted.py", noting)
    shop.land("Note each run")
    shop.fix()
    assert_pass(shop.validate(), "tested")
    assert log.read_text() == "."
    shop.land("Count quantities")
    shop.replace("shop/access.py", '"admin"', '"root"')
    assert shop.validate()["result"] == "NOT_PROVEN"
    assert log.read_text() == ".."


def test_a_kill_during_a_probe_leaves_the_users_files_alone(shop):
    reached = shop.world.folder / "probing"
    waiting = f"    if total([(5, 3)]) is None:\n        open('{reached}', 'w')\n        __import__('time').sleep(60)\n"
    shop.fix()
    shop.replace(TESTS, "def test_quantity():\n", "def test_quantity():\n" + waiting)
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in shop.clone.path.glob("[st]*/*.py")}
    env = os.environ | AGENT
    with subprocess.Popen(["ao", "validate", "-m", "Count"], cwd=shop.clone.path, env=env) as running:
        while not reached.exists() and running.poll() is None:
            time.sleep(0.05)
        running.send_signal(signal.SIGKILL)
    assert reached.exists()
    assert {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in before} == before
    shop.replace(TESTS, waiting, "")
    assert_pass(shop.validate(), "tested")


def test_a_pass_closes_the_intents_of_its_own_failed_attempts(shop):
    shop.fix(with_test=False)
    shop.validate()
    other_title = shop.validate(title="Count every item")
    persons = shop.validate(person=True)
    shop.append("tests/test_cart.py", QUANTITY_TEST)
    passed = shop.validate()
    assert passed["result"] == "PASS"
    still_open = {each["id"] for each in shop.clone.ao("intent", "list", "--json").rows}
    assert still_open == {other_title["intent"], persons["intent"], passed["intent"]}
