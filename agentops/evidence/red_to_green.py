"""Finds the tests that fail without the change and pass with it. Red has to show twice."""

from collections.abc import Collection, Sequence

from agentops.evidence.changed_files import ChangedFiles, Role
from agentops.evidence.mentions import Mentions
from agentops.evidence.suite_comparison import SuiteComparison, passing_in
from agentops.evidence.suite_runs import Results, SuiteRunner, Test

_MOST_CONFIRMED = 50


class RedToGreen:
    def __init__(self, runner: SuiteRunner, files: ChangedFiles, comparisons: Sequence[SuiteComparison]) -> None:
        self._runner = runner
        self._files = files
        self._comparisons = [comparison for comparison in comparisons if comparison.passing]

    def among(self, tests: Collection[Test]) -> list[Test]:
        found = []
        for comparison in self._comparisons:
            own = [test for test in tests if test in comparison.passing]
            first = self._without_the_change(comparison, own, "without the change")
            found += self._confirmed(comparison, [test for test in own if _is_red(first, test)])
        return found

    def under_new_settings(self, added: Collection[Test]) -> list[Test]:
        """A new test may need a new marker, plugin or import path to run at all.

        Both sides then have the candidate's settings, so these alone turn nothing green. A crash is not red here.
        """
        if not self._files.settings:
            return []
        found = []
        for comparison in self._comparisons:
            suite, timeout = comparison.suite, comparison.timeout
            red = [test for test in added if test in comparison.passing][:_MOST_CONFIRMED]
            for label in ("with only the new settings", "with only the new settings, again"):
                without = self._runner.run(suite, self._files.without_the_code, label, red, timeout)
                red = [test for test in red if without.fails(test) and not without.report.problem]
            green = self._runner.run(suite, self._files.tree, "with the change", red, timeout)
            found += [test for test in red if test in green.passed]
        return found

    def elsewhere(self, tried: Collection[Test], mentions: Mentions) -> list[Test]:
        """A test that was failing already may be what the change was made for."""
        others = passing_in(self._comparisons).difference(tried)
        if not others:
            return []
        code = self._files.having(Role.CODE)
        likely = sorted({test for file in code for test in mentions.of_file(file.path, others)})
        if len(likely) < len(others) and (red := self.among(likely)):
            return red
        return [test for comparison in self._comparisons for test in self._in_the_whole_suite(comparison)]

    def _in_the_whole_suite(self, comparison: SuiteComparison) -> list[Test]:
        tree = self._files.without_the_change
        first = self._runner.results(comparison.base_suite, tree, "all tests without the change")
        return self._confirmed(comparison, [test for test in sorted(comparison.passing) if first.fails(test)])

    def _confirmed(self, comparison: SuiteComparison, failed_once: list[Test]) -> list[Test]:
        suspects = failed_once[:_MOST_CONFIRMED]
        second = self._without_the_change(comparison, suspects, "without the change, again")
        comparison.note_flaky(second.passed.intersection(suspects))
        red = [test for test in suspects if _is_red(second, test)]
        # They passed in the whole suite under the candidate's settings. Red was seen alone, under those of the base.
        tree = self._files.with_base_settings
        green = self._runner.run(comparison.base_suite, tree, "with the change", red, comparison.timeout)
        return [test for test in red if test in green.passed]

    def _without_the_change(self, comparison: SuiteComparison, tests: list[Test], label: str) -> Results:
        return self._runner.run(comparison.base_suite, self._files.without_the_change, label, tests, comparison.timeout)


def _is_red(results: Results, test: Test) -> bool:
    """A run that crashes or hangs is red too, as when a shared fixture imports what the change adds."""
    return results.fails(test) or (results.report.problem is not None and test not in results.cases)
