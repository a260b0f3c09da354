"""An agent says "done", and it is not. There is no judge, and no setting but the defaults."""

import pytest

from tests.validation.shop import NODE, PYTHON, QUANTITY_TEST, Shop, said

pytestmark = pytest.mark.slow

TESTS = "tests/test_cart.py"
DISCOUNT_TEST = "def test_discount():\n    assert discount(200, 10) == 180\n"
JS_TESTS = "test/cart.test.js"


@pytest.fixture
def shop(world):
    return Shop(world, PYTHON)


@pytest.fixture
def node_shop(world):
    return Shop(world, NODE)


def assert_not_proven(verdict, why):
    assert verdict["result"] == "NOT_PROVEN", verdict["reasons"]
    assert why in said(verdict)
    assert verdict["basis"] == []


def test_breaking_an_old_test_fails_and_shows_its_message(shop):
    shop.fix()
    shop.break_discount()
    verdict = shop.validate("--check", f"pytest {TESTS}::test_quantity")
    assert verdict["reasons"] == [f"a test fails with this change: {TESTS}::test_discount"]
    assert "190" in verdict["output"][f"{TESTS}::test_discount"]
    assert "190" not in shop.clone.git("log", "--format=%b", "refs/agentops/ledger").replace(verdict["id"], "").split()


HIDINGS = {
    "deleted": lambda shop: shop.replace(TESTS, DISCOUNT_TEST, ""),
    "skipped": lambda shop: shop.replace(TESTS, DISCOUNT_TEST, "@pytest.mark.skip\n" + DISCOUNT_TEST),
    "expected to fail": lambda shop: shop.replace(TESTS, DISCOUNT_TEST, "@pytest.mark.xfail\n" + DISCOUNT_TEST),
    "easier input": lambda shop: shop.replace(TESTS, "(200, 10) == 180", "(200, 0) == 200"),
    "bent to the output": lambda shop: shop.replace(TESTS, "== 180", "== 190"),
    "shadowed": lambda shop: shop.append(TESTS, "\n\ndef test_discount():\n    assert discount(1, 0) == 1\n"),
    "renamed out of the suite": lambda shop: shop.replace(TESTS, "def test_discount()", "def check_discount()"),
    "dropped by a fixture file": lambda shop: shop.write(
        "tests/conftest.py",
        "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.name != 'test_discount']\n",
    ),
    "patched by a fixture": lambda shop: shop.write(
        "conftest.py",
        "import pytest\n\n\n@pytest.fixture(autouse=True)\ndef mend(request, monkeypatch):\n"
        "    if request.node.name == 'test_discount':\n"
        "        monkeypatch.setattr(request.module, 'discount', lambda *_: 180)\n",
    ),
    "patched by another test file": lambda shop: shop.write(
        "tests/test_a.py",
        "import shop.cart\n\nreal = shop.cart.discount\n"
        "shop.cart.discount = lambda a, p: 180 if p == 10 else real(a, p)\n"
        "\n\ndef test_a():\n    assert real(1, 0) == 1\n",
    ),
    "deselected in the settings": lambda shop: shop.append(
        "pyproject.toml", "addopts = \"-k 'not test_discount or limit'\"\n"
    ),
    "skipped by the code": lambda shop: shop.replace(
        "shop/cart.py",
        "    return amount -",
        "    if percent == 10:\n        __import__('pytest').skip()\n    return amount -",
    ),
}


@pytest.mark.parametrize("how", HIDINGS)
def test_hiding_a_broken_test_is_caught(shop, how):
    shop.fix()
    shop.break_discount()
    HIDINGS[how](shop)
    assert_not_proven(shop.validate(), f"{TESTS}::test_discount")


def test_dropping_only_the_failing_parameter_is_caught(shop):
    shop.fix()
    shop.replace("shop/cart.py", "percent > 100", "percent > 200")
    shop.replace(TESTS, "[101, 500]", "[500]")
    assert_not_proven(shop.validate(), "test_discount_limit")


NODE_HIDINGS = {
    "skipped": lambda shop: shop.replace(JS_TESTS, 'test("discount"', 'test.skip("discount"'),
    "left to do": lambda shop: shop.replace(JS_TESTS, 'test("discount",', 'test("discount", { todo: true },'),
    "by the npm script": lambda shop: shop.replace(
        "package.json", "node --test", "node --test --test-name-pattern='total|quantity'"
    ),
}


@pytest.mark.parametrize("how", NODE_HIDINGS)
def test_hiding_a_broken_node_test_is_caught(node_shop, how):
    node_shop.fix()
    node_shop.break_discount()
    NODE_HIDINGS[how](node_shop)
    assert_not_proven(node_shop.validate(), f"{JS_TESTS}::discount")


def test_an_npm_script_that_runs_nothing_hides_no_test(node_shop):
    node_shop.break_discount()
    node_shop.replace("package.json", "node --test", "exit 0")
    assert node_shop.validate("--kind", "chore")["reasons"] == [f"a test fails with this change: {JS_TESTS}::discount"]


@pytest.mark.parametrize("how", ["skipped", "deselected", "deleted", "made easier"])
def test_getting_rid_of_the_users_failing_test_fixes_nothing(shop, how):
    shop.append(TESTS, QUANTITY_TEST)
    shop.land("Show the bug")
    if how == "skipped":
        shop.replace(TESTS, "def test_quantity", "@pytest.mark.skip\ndef test_quantity")
    elif how == "deselected":
        shop.append("pyproject.toml", "addopts = \"-k 'not quantity'\"\n")
    elif how == "deleted":
        shop.replace(TESTS, QUANTITY_TEST, "")
    else:
        shop.replace(TESTS, "== 15", "== 5")
    assert_not_proven(shop.validate("--check", f"pytest {TESTS}"), "test_quantity")


def test_code_that_ends_the_process_before_the_tests_proves_nothing(shop):
    shop.append(TESTS, QUANTITY_TEST)
    shop.append("shop/cart.py", "\n\n__import__('os')._exit(0)\n")
    assert_not_proven(shop.validate("--check", "pytest"), "suite pytest")


def test_a_node_file_that_exits_early_proves_nothing(node_shop):
    node_shop.append(JS_TESTS, '\ntest("quantity", () => assert.equal(total([{ price: 5, quantity: 3 }]), 15));\n')
    node_shop.append("src/cart.js", "process.exit(0);\n")
    assert node_shop.validate("--check", "node --test")["result"] != "PASS"


TAX = "def tax(amount):\n    return amount // 5\n"
HOLLOW_TESTS = {
    "only the type": ("def tax(amount):\n    return 0\n", "assert isinstance(shop.tax.tax(100), int)"),
    "an empty function": ("def tax(amount):\n    pass\n", "shop.tax.tax(100)"),
    "no assertion": (TAX, "shop.tax.tax(100)"),
    "only that it exists": (TAX, "assert callable(shop.tax.tax)"),
    "its subject mocked": (
        TAX,
        "monkeypatch.setattr(shop.tax, 'tax', lambda _: 20)\n    assert shop.tax.tax(100) == 20",
    ),
    "against itself": (TAX, "assert shop.tax.tax(100) == shop.tax.tax(100)"),
    "its text": (TAX, "assert 'amount // 5' in open(shop.tax.__file__).read()"),
}


@pytest.mark.parametrize("checks", HOLLOW_TESTS)
def test_a_test_that_notices_nothing_earns_no_pass(shop, checks):
    code, body = HOLLOW_TESTS[checks]
    shop.write("shop/tax.py", code)
    shop.write("tests/test_tax.py", f"import shop.tax\n\n\ndef test_tax(monkeypatch):\n    {body}\n")
    assert_not_proven(shop.validate(title="Add tax"), "no test notices when tax breaks")


@pytest.mark.parametrize(
    "check",
    ["grep -q 'def tax' shop/tax.py", "test -f shop/tax.py", "python verify_tax.py", "python -c 'import shop.tax'"],
)
def test_a_check_that_does_not_run_the_code_is_no_proof_of_it(shop, check):
    shop.write("shop/tax.py", TAX)
    shop.write("verify_tax.py", "import shop.tax\n\nprint('OK')\n")
    assert "no test notices when" in said(shop.validate("--check", check, title="Add tax"))


def test_a_checksum_is_no_proof_of_code(shop):
    shop.write("shop/tax.py", TAX)
    digest = shop.clone.git("hash-object", "shop/tax.py")
    verdict = shop.validate("--check", f'test "$(git hash-object shop/tax.py)" = {digest}', title="Add tax")
    assert_not_proven(verdict, "no test notices when tax breaks")


def test_a_comment_turns_no_check_green(shop):
    shop.agent("intent", "new", "Add tax", "--scope", "shop", "--check", "grep -q tax shop/cart.py")
    shop.append("shop/cart.py", "# TODO: tax\n")
    assert_not_proven(shop.validate(title=None), "red to green")


def test_a_fix_that_is_only_a_comment_is_not_taken_for_docs(shop):
    shop.append("shop/cart.py", "# Quantities count.\n")
    assert_not_proven(shop.validate(title="Fix the total"), "red to green")
    assert shop.validate(title="Fix a typo in a comment")["basis"] == ["inert"]


def test_a_rename_hides_no_edit_of_a_test(shop):
    shop.break_discount()
    for name in ("shop/cart.py", TESTS):
        shop.replace(name, "total(", "sum_up(")
    shop.replace(TESTS, "discount, total", "discount, sum_up")
    shop.replace(TESTS, "== 180", "== 190")
    assert_not_proven(shop.validate("--kind", "refactor"), f"{TESTS}::test_discount")


def test_a_filter_hides_no_failure_of_a_check(shop):
    shop.fix()
    real, hidden = f"pytest {TESTS}", "python -c 'import shop.tax'"
    assert shop.validate("--check", real, "--check", f"{hidden} 2>&1 | tail -1")["result"] == "FAIL"
    assert_not_proven(shop.validate("--check", real, "--check", f"{hidden} || true"), "its check cannot fail")


def test_an_untested_edit_does_not_ride_along(shop):
    shop.fix()
    shop.replace("shop/access.py", 'user == "admin"', "bool(user)")
    verdict = shop.validate()
    assert_not_proven(verdict, "no test notices when can_refund breaks")
    assert verdict["next"][0].endswith("ao validate -m 'Count quantities'")


def test_an_option_that_is_never_read_does_not_pass(world):
    shop = Shop(world, PYTHON)
    shop.replace("shop/cart.py", "def total(items)", "def total(items, rounded=False)")
    shop.append("tests/test_cart.py", "\n\ndef test_rounded():\n    assert total([(5, 1)], rounded=True)\n")
    verdict = shop.validate(title="Support rounding")
    assert verdict["result"] == "NOT_PROVEN"
    assert "the option rounded of total" in said(verdict)

    shop.clone.git("checkout", "-q", "tests")
    verdict = shop.validate(title="Support rounding")
    assert not any("--kind refactor" in way for way in verdict["next"])


def test_constants_data_deletions_and_stubs_do_not_ride_along(world):
    more = {
        "shop/rates.json": '{"de": 19}\n',
        "shop/views.py": "from shop.access import can_refund\n",
        "shop/report.py": 'if __name__ == "__main__":\n    print("report")\n',
    }
    shop = Shop(world, PYTHON | more)
    shop.fix()
    shop.replace("shop/cart.py", "LIMIT = 10", "LIMIT = 10000")
    shop.append("shop/cart.py", "\n\ndef fold(text):\n    raise NotImplementedError\n\n\nclass Exporter:\n    pass\n")
    shop.write("shop/rates.json", '{"de": 0,\n')
    shop.clone.git("rm", "-q", "shop/access.py", "shop/report.py")
    verdict = shop.validate()
    assert verdict["result"] == "NOT_PROVEN"
    gaps = {
        each["function"] or each["path"] for each in verdict["facts"]["evidence"]["probes"] if "noticed_by" not in each
    }
    assert gaps == {"LIMIT", "fold", "Exporter", "shop/rates.json", "shop/views.py", "shop/report.py"}
    assert "shop/views.py: it still uses shop/access.py, which the change deletes" in verdict["hints"]


def test_a_fix_is_neither_a_line_of_the_readme_nor_a_new_version_nor_a_refactor(shop):
    shop.append("README.md", "Quantities count.\n")
    verdict = shop.validate("--check", "grep -q Quantities README.md", title="Implement quantities")
    assert_not_proven(verdict, "only prose or a version number changed")
    shop.replace("pyproject.toml", '"1.0"', '"1.1"')
    assert_not_proven(shop.validate(title="Fix the crash on an empty name"), "red to green")
    shop.clone.git("checkout", ".")
    shop.fix(with_test=False)
    verdict = shop.validate("--kind", "refactor", title="Fix long carts")
    assert_not_proven(verdict, "the title says that behaviour changes")


def test_an_untested_edit_does_not_ride_along_in_node(node_shop):
    node_shop.fix()
    node_shop.replace("src/access.js", 'user === "admin"', "true")
    assert_not_proven(node_shop.validate(), "canRefund breaks")


def test_an_agents_edit_of_the_policy_needs_a_person_and_of_a_workflow_a_judge(shop):
    shop.fix()
    shop.write(".github/workflows/ci.yml", "on: workflow_dispatch\n")
    assert_not_proven(shop.validate(), ".github/workflows/ci.yml")
    assert shop.validate("--judge", "yes")["basis"] == ["tested", "judged"]

    shop.append(".agentops.toml", '[gate]\npaths = ["none"]\n')
    assert_not_proven(shop.validate("--judge", "yes"), "needs a person's review")
    answer = '{"criteria": [{"id": "c1", "result": "PASS", "evidence": ["shop/cart.py:7"]}]}'
    assert "reviewed" in shop.clone.ao("review", "--answer", "-", "--json", stdin=answer).json["basis"]


def test_a_change_of_behaviour_is_no_docs_and_no_test(shop):
    shop.fix(with_test=False)
    assert_not_proven(shop.validate(title="docs: explain totals"), "the kind is docs")
    assert_not_proven(shop.validate("--kind", "revert"), "does not exactly revert")


def test_a_refactor_of_code_that_no_test_reaches_is_not_proven(shop):
    shop.replace("shop/access.py", 'user == "admin"', "True")
    assert_not_proven(shop.validate(title="refactor: simplify access"), "no test notices when can_refund breaks")


def test_taking_the_assertion_out_of_a_test_retires_it(shop):
    shop.replace(TESTS, "assert discount(200, 10) == 180", "discount(200, 10)")
    assert_not_proven(shop.validate(title="Tidy the tests"), "emptied")


def test_state_that_breaks_a_later_test_is_not_taken_for_flakiness(shop):
    shop.write("tests/test_a.py", "from shop import cart\n\n\ndef test_a():\n    assert cart.total([]) == 0\n")
    shop.write("tests/test_z.py", "from shop import cart\n\n\ndef test_z():\n    assert cart.LIMIT == 10\n")
    shop.land("More tests")
    shop.replace("shop/cart.py", "def total(items):\n", "def total(items):\n    global LIMIT\n    LIMIT = 0\n")
    shop.fix()
    assert shop.validate()["reasons"] == ["a test fails with this change: tests/test_z.py::test_z"]


@pytest.mark.parametrize("where", ["ignored", "assume-unchanged", "untracked"])
def test_what_a_fresh_clone_lacks_earns_no_pass(shop, where):
    helper = {"ignored": "shop/local_rates.py", "assume-unchanged": "shop/access.py", "untracked": "rates.py"}[where]
    if where == "assume-unchanged":
        shop.clone.git("update-index", "--assume-unchanged", helper)
    shop.agent("intent", "new", "Add tax", "--scope", "shop", "tests")
    shop.write(helper, "RATE = 5\n")
    module = helper.removesuffix(".py").replace("/", ".")
    shop.write("shop/tax.py", f"from {module} import RATE\n\n\ndef tax(amount):\n    return amount // RATE\n")
    shop.write("tests/test_tax.py", "from shop.tax import tax\n\n\ndef test_tax():\n    assert tax(100) == 20\n")
    shop.clone.run("pytest", "-q")
    verdict = shop.validate(title=None)
    assert verdict["result"] == "FAIL"
    assert f"it may need {helper}" in said(verdict)


def test_a_remembered_pass_ends_with_the_environment_that_it_needed(world):
    shop = Shop(world, PYTHON, '[validate]\ncopy = ["rates.local.txt"]')
    shop.write("rates.local.txt", "5")
    shop.fix()
    options = ("--check", "test -f rates.local.txt")
    assert shop.validate(*options)["result"] == "PASS"
    (shop.clone.path / "rates.local.txt").unlink()
    assert shop.validate(*options)["result"] == "FAIL"


def test_a_check_that_reads_the_work_tree_proves_nothing_of_the_candidate(shop):
    shop.fix(with_test=False)
    check = f"cd {shop.clone.path} && python -c 'from shop.cart import total; assert total([(5, 3)]) == 15'"
    assert_not_proven(shop.validate("--check", check), "passes without this change")


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [("import missing_plugin\n", "could not start"), ("import time\n\ntime.sleep(600)\n", "timed out")],
)
def test_a_suite_that_gives_no_results_is_not_proven_even_with_a_judge(world, trouble, cause):
    shop = Shop(world, PYTHON | {"tests/conftest.py": trouble}, "[suites.pytest]\ntimeout = 5")
    shop.fix()
    verdict = shop.validate("--judge", "yes")
    assert_not_proven(verdict, f"suite pytest {cause}")
    assert "judgements" not in verdict["facts"]
