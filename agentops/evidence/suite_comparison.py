"""One suite on the candidate and on the base: which tests the change broke, and which it retired."""

import re
from collections.abc import Callable, Iterable

import msgspec

from agentops.events.evidence import HowRetired
from agentops.evidence import suites
from agentops.evidence.changed_files import ChangedFiles
from agentops.evidence.edited_tests import EditedTests
from agentops.evidence.suite_runs import Results, SuiteRunner, Test, nothing_ran, timeout_for_broken_code
from agentops.evidence.suites import Suite
from agentops.git import changes, trees
from agentops.git.changes import Change, blob_of
from agentops.store.event import fingerprint

_RERUNS = 2
_ISOLATE_FILES = ("node", "jest", "vitest", "ava")
# Addresses, times, line numbers and temporary names differ between two runs of one failure.
_NOISE = re.compile(r"0x[0-9a-f]+|\d+[.:]\d[\d.:]*|\d+ ?m?s\b|:\d+|\S*/\S*")


class SuiteComparison:
    """`old` is the suite as the base defines it, and `new` as the candidate does. Either may be missing."""

    def __init__(
        self, runner: SuiteRunner, files: ChangedFiles, edited: EditedTests, old: Suite | None, new: Suite | None
    ) -> None:
        suite = new or old
        assert suite
        self.suite = suite
        self.base_suite = old or suite
        self._runner = runner
        self._files = files
        self._edited = edited
        self._is_new = old is None
        self._is_gone = new is None
        self.now = nothing_ran() if new is None else runner.results(new, files.tree, "all tests")
        self.flaky: set[Test] = set()
        self.passing: set[Test] = set(self.now.passed)

    @property
    def timeout(self) -> float:
        return min(self.suite.timeout, timeout_for_broken_code(self.now.report.seconds))

    def broken(self) -> list[Test]:
        """The tests that fail because of the change. It also finds the flaky ones."""
        suspects = self._not_failing_on_base(self.now.failed)
        self.note_flaky(self._failed_before() & self.now.passed)
        self._remember_failures(suspects)
        steady = self._failing_again(suspects)
        self.note_flaky(suspects - steady)
        return sorted(steady)

    def retired(self, is_selected: Callable[[Test], bool]) -> dict[Test, HowRetired]:
        """`is_selected` tells whether one of the intent's checks runs a test."""
        if self._is_new:
            return {}
        old_on_new = self._base_tests_on_new_code()
        suspects = {test for test in old_on_new.cases if self._fate(test, old_on_new)}
        suspects |= self.now.skipped | self._silent_files() | self._edited_but_not_run(old_on_new)
        on_base = self._on_base(suspects)
        whole_files = {test.file for test in suspects if not test.name}
        found: dict[Test, HowRetired] = {}
        for test in sorted(on_base.passed | on_base.failed):
            how = self._fate(test, old_on_new) if test in suspects or test.file in whole_files else None
            # Mending a test that was failing anyway retires nothing, unless that test is what was asked for.
            if how and (how != "rewritten" or test in on_base.passed or is_selected(test)):
                found[test] = how
        return self._without_flaky(found)

    def weakened_since(self, version: Change) -> dict[Test, HowRetired]:
        """The tests of an uncommitted version of a test file that fail on the new code, and no longer count."""
        repo, tree = self._files.repo, self._files.tree
        if not version.after or not suites.is_test_file(self.suite, version.path):
            return {}
        if not all(repo.lookup([blob_of(version.after)])):
            return {}  # It was written in another clone.
        with_version = trees.apply(repo, tree, [version])
        if with_version == tree:
            return {}
        then = self._runner.run(self.suite, with_version, "an earlier version", [Test(version.path, "")], self.timeout)
        failing = [test for test in then.failed - self.now.failed if test.file == version.path and test.name]
        return {test: self._fate(test, then) or "rewritten" for test in failing}

    def _not_failing_on_base(self, failed: set[Test]) -> set[Test]:
        if self._is_new:
            return set(failed)
        old_names = {test: self._edited.old_name(test) for test in failed}
        on_base = self._on_base(old_names.values())
        excused = {test for test in failed if self._fails_there_too(test, on_base, old_names[test])}
        if any(self._message(self.now, test) != self._message(on_base, old_names[test]) for test in excused):
            # It may have failed there only because it ran alone, or because a service was down at the time.
            on_base = self._runner.run(self.base_suite, self._files.base_tree, "on the base", self._files_of(excused))
            excused = {test for test in excused if self._fails_there_too(test, on_base, old_names[test])}
        return failed - excused

    def _fails_there_too(self, test: Test, on_base: Results, old_name: Test) -> bool:
        """One failing parameter does not excuse another that passed."""
        passed_there = {case.params for case in on_base.cases.get(old_name, ()) if case.outcome == "passed"}
        failed_there = {case.params for case in on_base.cases.get(old_name, ()) if case.outcome == "failed"}
        failed_here = {case.params for case in self.now.cases[test] if case.outcome == "failed"}
        return on_base.fails(old_name) and failed_here.isdisjoint(passed_there - failed_there)

    def _failing_again(self, suspects: set[Test]) -> set[Test]:
        steady = set(suspects)
        for _ in range(_RERUNS):
            steady -= self._runner.run(self.suite, self._files.tree, "failed tests again", steady, self.timeout).passed
        # The change may leave state behind that breaks a later test, which only shows when they run together.
        in_order = suspects - steady
        for _ in range(_RERUNS):
            if in_order:
                together = self._sharing_a_process(in_order)
                in_order &= self._runner.run(self.suite, self._files.tree, "in order again", together).failed
        return (steady | in_order) - self._failing_on_base_now(steady, in_order)

    def _failing_on_base_now(self, steady: set[Test], in_order: set[Test]) -> set[Test]:
        """The base passed them earlier, perhaps on a machine that was less busy. Timing tests depend on that."""
        if self._is_new:
            return set()
        old = {test for test in steady | in_order if test.name}.difference(self._edited.touched(steady | in_order))
        label = "on the base again"
        alone = self._runner.run(self.base_suite, self._files.base_tree, label, old & steady, self.timeout)
        failing = old & (alone.failed | in_order)
        if not failing:
            return set()
        # A test that needs the others fails alone on the base too, which excuses nothing.
        together = self._runner.run(self.base_suite, self._files.base_tree, label, self._sharing_a_process(failing))
        return {test for test in failing if self._fails_there_too(test, together, test)}

    def _sharing_a_process(self, tests: set[Test]) -> set[Test] | None:
        """All that can affect these tests. None is the whole suite."""
        return {Test(test.file, "") for test in tests} if self.suite.runner in _ISOLATE_FILES else None

    def _failed_before(self) -> set[Test]:
        """The tests that failed in an earlier validation of the same content, and not for an edit made since."""
        earlier = self._runner.memory.load(self._failures_key(), dict[str, list[Test]]) or {}
        found: set[Test] = set()
        for tree, tests in earlier.items():
            passing_now = self.now.passed.intersection(tests)
            if tree != self._files.tree and passing_now and self._files.repo.resolve(f"{tree}^{{tree}}"):
                # An inert edit can mend a doctest or a test of style. Then the old tree still fails it, every time.
                runs = [self._runner.run(self.suite, tree, "as it was before", passing_now) for _ in range(_RERUNS)]
                passing_now = {test for test in passing_now if not all(run.fails(test) for run in runs)}
            found |= passing_now
        return found

    def _remember_failures(self, failed: set[Test]) -> None:
        if failed:
            key = self._failures_key()
            earlier = self._runner.memory.load(key, dict[str, list[Test]]) or {}
            earlier[self._files.tree] = sorted(failed.union(earlier.get(self._files.tree, ())))
            self._runner.memory.put(key, msgspec.msgpack.encode(earlier))

    def _failures_key(self) -> str:
        base = self._files.base_tree
        return fingerprint(["failed", self.suite.name, base, self._files.content, self._runner.environment])

    def note_flaky(self, tests: Iterable[Test]) -> None:
        self.flaky.update(tests)
        self.passing -= self.flaky

    def _base_tests_on_new_code(self) -> Results:
        tree, label = self._files.with_base_tests, "the base's tests"
        differs = msgspec.structs.replace(self.base_suite, paths=()) != msgspec.structs.replace(self.suite, paths=())
        if differs or self._is_gone or self._edited.may_affect_any_test():
            return self._runner.results(self.base_suite, tree, label)
        return self._runner.results(self.base_suite, tree, label, self._own(self._edited.of_the_base()))

    def _edited_but_not_run(self, old_on_new: Results) -> set[Test]:
        """Where the base's tests cannot even start on the new code, only the base can tell which they are."""
        if not old_on_new.report.problem:
            return {test for test in self._own(self._edited.of_the_base()) if test not in old_on_new.cases}
        if self._edited.may_affect_any_test() or self._is_gone:
            return {Test(path, "") for path in self._test_files()}
        return set(self._own(self._edited.of_the_base()))

    def _silent_files(self) -> set[Test]:
        """Test files without a single result. The code may be what switches them off."""
        reported = {test.file for test in self.now.cases}
        return {Test(path, "") for path in self._test_files() if path not in reported and "" not in reported}

    def _fate(self, test: Test, old_on_new: Results) -> HowRetired | None:
        """What became of a test of the base, if the candidate no longer holds the code to it."""
        successor = test if test in self.now.cases else self._edited.new_name(test, self.now.cases)
        if not test.name and any(each.file == test.file for each in self.now.cases if each.name):
            return "rewritten" if test in old_on_new.failed else None
        if successor is None:
            if Test(test.file, "") in self.now.failed:
                return None
            return "skipped" if Test(test.file, "") in self.now.skipped else "removed"
        if successor in self.now.skipped:
            return "skipped"
        if successor in self.now.failed:
            return None
        did_not_run = bool(old_on_new.report.problem) and test not in old_on_new.cases
        if old_on_new.fails(test) or did_not_run:
            loaded = test in old_on_new.cases
            return None if self._edited.only_follows_the_code(test, successor, loaded=loaded) else "rewritten"
        return "emptied" if self._edited.was_emptied(test) else None

    def _without_flaky(self, retired: dict[Test, HowRetired]) -> dict[Test, HowRetired]:
        rewritten = [test for test, how in retired.items() if how == "rewritten"]
        tree = self._files.with_base_tests
        again = self._runner.run(self.base_suite, tree, "the base's tests again", rewritten, self.timeout)
        flaky = again.passed.intersection(rewritten)
        if flaky and self._edited.may_affect_any_test():
            flaky &= self._runner.run(self.base_suite, tree, "all the base's tests again").passed
        self.note_flaky(flaky)
        return {test: how for test, how in retired.items() if test not in flaky}

    def _on_base(self, tests: Iterable[Test]) -> Results:
        new_files = {file.path for file in self._files.all if file.before is None}
        existing = [test for test in tests if test.file not in new_files]
        if not existing:
            return nothing_ran()
        return self._runner.results(self.base_suite, self._files.base_tree, "on the base", existing)

    def _test_files(self) -> list[str]:
        in_base = changes.states(self._files.repo, self._files.base_tree)
        return [path for path in in_base if suites.is_test_file(self.base_suite, path)]

    def _own(self, tests: Iterable[Test]) -> list[Test]:
        """Those that belong to this suite."""
        reported = {test.file for test in self.now.cases}
        return [test for test in tests if test.file in reported or suites.is_test_file(self.base_suite, test.file)]

    def _files_of(self, tests: Iterable[Test]) -> set[Test]:
        return {Test(self._edited.old_name(test).file, "") for test in tests}

    @staticmethod
    def _message(results: Results, test: Test) -> str:
        return _NOISE.sub("", results.message(test))


def passing_in(comparisons: Iterable[SuiteComparison]) -> set[Test]:
    return {test for comparison in comparisons for test in comparison.passing}


def flaky_in(comparisons: Iterable[SuiteComparison]) -> set[Test]:
    return {test for comparison in comparisons for test in comparison.flaky}
