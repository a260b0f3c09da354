"""Finds the tests that fail without the change and pass with it."""

from collections.abc import Collection

from agentops.evidence.changed_files import ChangedFiles
from agentops.evidence.suite_comparison import SuiteComparison
from agentops.evidence.suite_runs import Results, SuiteRunner, Test

_MOST_CONFIRMED = 50


def red_to_green(
    runner: SuiteRunner, files: ChangedFiles, comparison: SuiteComparison, among: Collection[Test] | None
) -> list[Test]:
    """`among` are tests that pass in the candidate, and None is the whole suite. Red has to show twice."""
    suite, without = comparison.base_suite, files.without_the_change
    if among is None:
        first = runner.results(suite, without, "all tests without the change")
        red = [test for test in sorted(comparison.passing) if first.fails(test)]
    else:
        first = runner.run(suite, without, "without the change", among, comparison.timeout)
        red = [test for test in among if _is_red(first, test)]
    red = red[:_MOST_CONFIRMED]
    second = runner.run(suite, without, "without the change, again", red, comparison.timeout)
    comparison.note_flaky(second.passed.intersection(red))
    red = [test for test in red if _is_red(second, test)]
    # They passed in the whole suite under the candidate's settings. Red was seen alone, under those of the base.
    green = runner.run(suite, files.with_base_settings, "with the change", red, comparison.timeout)
    return [test for test in red if test in green.passed]


def red_under_new_settings(
    runner: SuiteRunner, files: ChangedFiles, comparison: SuiteComparison, added: list[Test]
) -> list[Test]:
    """Both sides have the candidate's settings, so these alone turn nothing green. A crash is not red here."""
    red = added[:_MOST_CONFIRMED]
    for label in ("with only the new settings", "with only the new settings, again"):
        without = runner.run(comparison.suite, files.without_the_code, label, red, comparison.timeout)
        red = [test for test in red if without.fails(test) and not without.report.problem]
    green = runner.run(comparison.suite, files.tree, "with the change", red, comparison.timeout)
    return [test for test in red if test in green.passed]


def _is_red(results: Results, test: Test) -> bool:
    """A run that crashes or hangs is red too, as when a shared fixture imports what the change adds."""
    return results.fails(test) or (results.report.problem is not None and test not in results.cases)
