import os
import sys

import pytest

KINDS = """
import pytest, warnings

@pytest.fixture
def broken_teardown():
    yield
    raise OSError("no")

def test_fails():
    print("tests/test_kinds.py::test_fails PASSED")
    assert 1 == 2

def test_teardown(broken_teardown): pass

@pytest.mark.skip
def test_skipped(): pass

@pytest.mark.xfail
def test_expected(): assert False

@pytest.mark.xfail
def test_unexpected(): pass

class TestGroup:
    @pytest.mark.parametrize("text", ["a::b", "c[d]@e"])
    def test_each(self, text): pass
"""
CALC = {"tests/test_calc.py::test_add": "passed", "tests/test_calc.py::test_double": "passed"}


@pytest.mark.parametrize("options", ["-x --lf --sw --color=yes", "-p xdist.plugin -n 2 --maxfail=1"])
def test_every_test_gets_a_result_whatever_the_options(project, options):
    project.use("pytest")
    project.add(
        {
            "pytest.ini": f"[pytest]\naddopts = {options}\nfilterwarnings = error\n",
            "tests/test_kinds.py": KINDS,
            "tests/test_a_broken.py": "import missing\n",
            "tests/test_away.py": "import pytest\npytest.importorskip('missing')\n",
            "tests/unit/conftest.py": "import missing\n",
            "tests/unit/test_below.py": "def test_below(): pass\n",
        }
    )
    assert project.outcomes() == CALC | {
        "tests/test_a_broken.py::": "failed",
        "tests/test_away.py::": "skipped",
        "tests/unit/test_below.py::": "failed",
        "tests/test_kinds.py::test_fails": "failed",
        "tests/test_kinds.py::test_teardown": "failed",
        "tests/test_kinds.py::test_skipped": "skipped",
        "tests/test_kinds.py::test_expected": "skipped",
        "tests/test_kinds.py::test_unexpected": "skipped",
        "tests/test_kinds.py::TestGroup::test_each[a::b]": "passed",
        "tests/test_kinds.py::TestGroup::test_each[c[d]@e]": "passed",
    }


def test_a_narrowed_run_loads_only_its_files_and_ignores_names_that_are_gone(project):
    project.use("pytest", {"tests/test_exits.py": "import os\nos._exit(0)\n"})
    names = ["test_add", *(f"test_gone_{number}" for number in range(50_000))]
    only = {"tests/test_calc.py": names, "tests/test_gone.py": None}
    assert project.outcomes(only=only) == {"tests/test_calc.py::test_add": "passed"}
    assert project.outcomes(only={"tests/test_calc.py": ["test_gone"]}) == {}


def test_stopping_early_is_no_problem(project):
    project.use("pytest", {"calc.py": "def add(a, b): pass\ndef double(a): pass\n"})
    report = project.report(stop_early=True)
    assert report.problem is None
    assert [result.message.splitlines()[0] for result in report.results] == ["assert None == 3"]


@pytest.mark.parametrize(
    "code",
    [
        "import os\nos._exit(0)\n",
        "import sys\nsys.exit(0)\n",
        "import pytest\ndef add(a, b): return 3\ndef double(a): pytest.exit('bye', 0)\n",
        "import atexit, os\natexit.register(os._exit, 0)\ndef add(a, b): pass\ndouble = add\n",
    ],
)
def test_an_exit_with_0_is_a_bad_report(project, code):
    project.use("pytest", {"calc.py": code})
    assert project.report().problem == "bad_report"


def test_a_conftest_that_cannot_be_imported_fails_the_test_files(project):
    project.use("pytest", {"tests/conftest.py": "from calc import triple\n"})
    assert project.outcomes() == {"tests/test_calc.py::": "failed"}


def test_a_hang_times_out(project):
    project.use("pytest", {"tests/test_hangs.py": "import time\ndef test_hangs(): time.sleep(600)\n"})
    report = project.report(timeout=0.05)
    assert report.problem == "timed_out"
    assert report.cause == "pytest did not finish in 0.05 s"


def test_the_projects_environment_is_used_even_when_it_lacks_pytest(project):
    project.use("pytest")
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    report = project.report()
    assert report.problem == "not_started"
    assert "No module named pytest" in report.cause


def test_our_own_interpreter_never_stands_in(project):
    project.use("pytest")
    os.environ["PATH"] = os.path.join(os.environ["HOME"], "bin")
    assert project.report().problem == "not_started"


def test_a_src_layout_needs_no_install_and_examples_are_left_alone(project):
    project.use("pytest", {"examples/test_sample.py": "def test_sample(): assert False\n"})
    project.sh("mkdir src; mv calc.py src")
    assert project.outcomes() == CALC
