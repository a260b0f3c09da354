"""Whether a test that failed in an earlier validation of the same work passes now."""

from collections.abc import Sequence

from agentops import paths
from agentops.events.evidence import Objection
from agentops.events.verdict import Candidate
from agentops.evidence.changed_files import ChangedFiles
from agentops.evidence.edited_tests import EditedTests
from agentops.evidence.suite_comparison import SuiteComparison, passing_in
from agentops.evidence.suite_runs import Test


class EarlierFailures:
    def __init__(self, files: ChangedFiles, edited: EditedTests, comparisons: Sequence[SuiteComparison]) -> None:
        self._files = files
        self._edited = edited
        self._comparisons = comparisons

    def passes_now(self, objection: Objection, failed_on: Candidate) -> bool:
        """Under its old name or a new one."""
        if "::" not in objection.text and self._is_unchanged_and_loads(objection.text):
            return True
        for comparison in self._comparisons:
            for test in comparison.passing:
                if objection.text == test.file or (objection.content and objection.content == self._edited.body(test)):
                    return True
                if objection.text == str(test):
                    return not self._lost_its_failing_lines(comparison, test, failed_on)
        file, _, name = objection.text.partition("::")
        versions = [version for version in failed_on.changes if version.path == file]
        passing = passing_in(self._comparisons)
        return any(self._edited.was_corrected(Test(file, name), version, passing) for version in versions)

    def _is_unchanged_and_loads(self, path: str) -> bool:
        """A file of helpers or benchmarks fails with the build of its package, and has no test that could pass."""
        was_changed = any(file.path == path for file in self._files.all)
        is_in_tree = self._files.repo.resolve(f"{self._files.tree}:{paths.native(path)}") is not None
        fails = any(Test(path, "") in comparison.now.failed for comparison in self._comparisons)
        return bool(self._comparisons) and is_in_tree and not was_changed and not fails

    def _lost_its_failing_lines(self, comparison: SuiteComparison, test: Test, failed_on: Candidate) -> bool:
        """A test that was itself wrong gets corrected. One that was only cut short has been given up."""
        for version in failed_on.changes:
            if version.path == test.file and self._edited.was_only_cut(test, version):
                return test in comparison.weakened_since(version)
        return False
