"""Breaks each changed function on purpose, in the workspace, to see whether any test or check notices."""

import os
import random
import tempfile
import time
from collections.abc import Iterator, Sequence

import msgspec

from agentops.events.evidence import ProbeRun
from agentops.events.intent import Kind
from agentops.events.verdict import CheckRun
from agentops.evidence import checks
from agentops.evidence.changed_files import ChangedFiles
from agentops.evidence.checks import Check
from agentops.evidence.mentions import Mentions
from agentops.evidence.probe_targets import Located, ProbeTargets
from agentops.evidence.suite_comparison import SuiteComparison, passing_in
from agentops.evidence.suite_runs import Results, SuiteRunner, Test, selection_of, timeout_for_broken_code
from agentops.evidence.syntax import Probe, Target

_MOST_GAPS = 3
_MOST_UNRELIABLE = 3
_MOST_EARLIER_NOTICERS = 5


class TestGroup(msgspec.Struct, frozen=True):
    """Tests of one suite that run together."""

    comparison: SuiteComparison
    tests: list[Test]


Witness = TestGroup | Check


class _DoesNotBuild(Exception):
    """Even the harmless form of a probe cannot be loaded, so it shows nothing either way."""


class Probes:
    """`first` are the tests that are most likely to notice, and `passed_checks` the checks that may."""

    def __init__(
        self,
        runner: SuiteRunner,
        files: ChangedFiles,
        comparisons: Sequence[SuiteComparison],
        mentions: Mentions,
        first: list[Test],
        passed_checks: Sequence[tuple[Check, CheckRun]],
    ) -> None:
        self._runner = runner
        self._workspace = runner.workspace
        self._files = files
        self._comparisons = comparisons
        self._mentions = mentions
        self._first = first
        self._checks = [_with_short_timeout(check, run) for check, run in passed_checks if not run.cannot_fail]
        self._red_checks = [_with_short_timeout(check, run) for check, run in passed_checks if run.red_before]
        self._stable = passing_in(comparisons)
        self._noticed_before: dict[str, list[Test]] = {}
        self._trusted: set[tuple[str, Test | Check]] = set()

    def run(self, kind: Kind, seconds: float) -> tuple[list[ProbeRun], int]:
        """The probes that ran, and the number of functions that were left out."""
        deadline = time.monotonic() + seconds
        runs: list[ProbeRun] = []
        with tempfile.TemporaryDirectory(prefix="agentops-") as folder:
            mark = os.path.join(folder, "altered")
            targets = ProbeTargets(self._files, kind, self._mentions, self._first, mark)
            waiting = self._in_order(targets.to_probe())
            left_out = 0
            while waiting:
                gaps = sum(1 for run in runs if not run.noticed_by)
                # One gap decides the verdict. More are looked for only to name them all at once.
                if gaps >= _MOST_GAPS or (runs and time.monotonic() > deadline):
                    break
                path, target = waiting.pop(0)
                found = list(self._try_target(path, target, mark))
                runs += found
                if not found:
                    left_out += 1
        stubs = targets.unfinished_stubs(beside_tested_code=any(run.function and run.noticed_by for run in runs))
        runs += [ProbeRun(path, target.name, "it does nothing") for path, target in stubs]
        return runs, left_out + len(waiting)

    def _in_order(self, found: list[Located]) -> list[Located]:
        """What no test mentions goes first, so that the time budget never hides it. The candidate seeds the rest."""
        random.Random(self._files.content).shuffle(found)
        found.sort(key=lambda each: bool(self._mentions.of_function(each[1].name, self._stable)))
        found.sort(key=lambda each: bool(self._mentions.of_file(each[0], self._first)))
        return found

    def _try_target(self, path: str, target: Target, mark: str) -> Iterator[ProbeRun]:
        reaching: Witness | None = None
        for probe in target.probes:
            if os.path.exists(mark):
                os.remove(mark)
            try:
                noticer = self._try_probe(path, target, probe, reaching, mark)
            except _DoesNotBuild:
                continue
            if noticer is None and probe.needs_mark and reaching and not os.path.exists(mark):
                continue  # It returned nothing that has a wrong value of the same type.
            yield ProbeRun(path, target.name, probe.how, _name(noticer) if noticer else None)
            if noticer is None:
                return
            reaching = noticer

    def _try_probe(
        self, path: str, target: Target, probe: Probe, reaching: Witness | None, mark: str
    ) -> Witness | None:
        """`reaching` noticed the function's other probe, so it is known to call it."""
        label = f"{target.name or path} broken ({probe.how})"
        for witness in self._witnesses(path, target, reaching):
            noticer: Witness | None
            if isinstance(witness, Check):
                noticer = witness if self._check_notices(witness, path, probe, label) else None
            else:
                noticer = self._test_that_notices(witness, path, probe, label)
            if noticer:
                return noticer
            if probe.needs_mark and reaching and not os.path.exists(mark):
                return None
        return None

    def _witnesses(self, path: str, target: Target, reaching: Witness | None) -> Iterator[Witness]:
        """From the likeliest to the whole suite. No test comes twice."""
        # Where a check went from red to green, no test did, so the suite is the less likely to notice.
        early_checks = [check for check in self._red_checks if check != reaching]
        if isinstance(reaching, Check):
            early_checks.insert(0, reaching)
        yield from early_checks
        likeliest = [*self._first, *self._noticed_before.get(path, [])[-_MOST_EARLIER_NOTICERS:]]
        if isinstance(reaching, TestGroup):
            likeliest += reaching.tests
        untried = set(self._stable)
        yield from self._groups(likeliest, untried)
        yield from self._groups(self._mentions.of_function(target.name, untried), untried)
        yield from self._groups(self._mentions.of_file(path, untried), untried)
        yield from self._groups(sorted(untried), untried)
        yield from (check for check in self._checks if check not in early_checks)

    def _groups(self, tests: list[Test], untried: set[Test]) -> Iterator[TestGroup]:
        for comparison in self._comparisons:
            own = [test for test in dict.fromkeys(tests) if test in untried and test in comparison.passing]
            untried.difference_update(own)
            if own:
                yield TestGroup(comparison, own)

    def _test_that_notices(self, group: TestGroup, path: str, probe: Probe, label: str) -> TestGroup | None:
        tests = list(group.tests)
        for _ in range(_MOST_UNRELIABLE):
            broken = self._run(group.comparison, tests, path, probe.broken, label, stop_early=True)
            failed = [test for test in tests if test in broken.failed]
            if not failed and any(test.name for test in broken.failed):
                # The runner could not leave out a test that fails anyway, and stopped there.
                broken = self._run(group.comparison, tests, path, probe.broken, label)
                failed = [test for test in tests if test in broken.failed]
            if not failed:
                return self._if_run_was_stopped(TestGroup(group.comparison, tests), broken, path, probe)
            noticer = failed[0]
            if self._passes_unbroken(group.comparison, noticer, path, probe):
                self._noticed_before.setdefault(path, []).append(noticer)
                return TestGroup(group.comparison, [noticer])
            tests.remove(noticer)
            if not tests:
                break
        return None

    def _if_run_was_stopped(self, group: TestGroup, broken: Results, path: str, probe: Probe) -> TestGroup | None:
        """Broken code can also keep a test file from loading, crash the run or hang it."""
        stopped = [test for test in group.tests if broken.fails(test)]
        if not stopped and broken.report.problem:
            stopped = [test for test in group.tests if test not in broken.cases] or group.tests
        if not stopped:
            return None
        control = self._run(group.comparison, stopped, path, probe.control, "with a harmless edit")
        if control.report.problem or control.passed.isdisjoint(stopped):
            raise _DoesNotBuild
        return TestGroup(group.comparison, stopped)

    def _passes_unbroken(self, comparison: SuiteComparison, test: Test, path: str, probe: Probe) -> bool:
        """A test that fails on any edit, such as a linter's, or that fails when it runs alone, notices nothing."""
        if (path, test) not in self._trusted:
            if test not in self._run(comparison, [test], path, probe.control, "with a harmless edit").passed:
                return False
            self._trusted.add((path, test))
        return True

    def _check_notices(self, check: Check, path: str, probe: Probe, label: str) -> bool:
        def passes(content: bytes, role: str) -> bool:
            self._workspace.switch(self._files.tree)
            with self._workspace.replaced(path, content):
                return checks.run_in(self._workspace, check, self._runner.progress, role).outcome == "passed"

        return not passes(probe.broken, f"with {label}:") and passes(probe.control, "with a harmless edit:")

    def _run(
        self,
        comparison: SuiteComparison,
        tests: list[Test],
        path: str,
        content: bytes,
        label: str,
        *,
        stop_early: bool = False,
    ) -> Results:
        # A file of which all tests are wanted is quicker to ask for whole.
        wanted = set(tests)
        partial = {
            test.file for test in comparison.now.cases if test not in wanted and test not in comparison.now.skipped
        }
        selection = selection_of(test if test.file in partial else Test(test.file, "") for test in tests)
        self._workspace.switch(self._files.tree)
        with self._workspace.replaced(path, content):
            return self._runner.run_here(
                comparison.suite, label, selection, timeout=comparison.timeout, stop_early=stop_early
            )


def _with_short_timeout(check: Check, run: CheckRun) -> Check:
    return msgspec.structs.replace(check, timeout=min(check.timeout, timeout_for_broken_code(run.seconds)))


def _name(noticer: Witness) -> str:
    if isinstance(noticer, Check):
        return f"check {noticer.criterion}" if noticer.criterion else "a required check"
    return str(noticer.tests[0])
