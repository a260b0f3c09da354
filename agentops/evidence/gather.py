"""Gathers the evidence about a candidate, in the order of section "What runs" in docs/reference/evidence.md."""

from functools import cached_property

import msgspec
from msgspec.structs import replace

from agentops import paths
from agentops.events.evidence import (
    Evidence,
    Excuse,
    FailedTest,
    HowRetired,
    Objection,
    ProbeRun,
    RetiredTest,
    SuiteRun,
)
from agentops.events.intent import Kind
from agentops.events.verdict import Candidate, CheckRun
from agentops.evidence import breakage, checks, kinds
from agentops.evidence.changed_files import ChangedFiles, Role
from agentops.evidence.check_runs import CheckRunner
from agentops.evidence.checks import Check
from agentops.evidence.earlier_failures import EarlierFailures
from agentops.evidence.edited_tests import EditedTests
from agentops.evidence.mentions import Mentions
from agentops.evidence.naming_tests import asks_for_skipped, names_exactly, selects
from agentops.evidence.probes import Probes
from agentops.evidence.red_to_green import RedToGreen
from agentops.evidence.reverts import reverted_commit
from agentops.evidence.suite_comparison import SuiteComparison, flaky_in, passing_in
from agentops.evidence.suite_runs import SuiteRunner, Test
from agentops.evidence.suites import Suite
from agentops.evidence.workspaces import SetupFailed
from agentops.git.changes import Change
from agentops.process import bounded
from agentops.scrub import one_line
from agentops.store.event import fingerprint

_MOST_LISTED = 500
_MOST_OUTPUTS = 10


class Asked(msgspec.Struct, frozen=True):
    """What the intent asks for. `words` is all its text, with the title first.

    `persons_checks` are the commands of a person's intents, and `persons_tests` the test files that lay uncommitted
    beside them.
    """

    kind: Kind
    checks: list[Check]
    words: list[str]
    persons_checks: list[str]
    persons_tests: list[Change]


class Gatherer:
    """`hints` explain gaps to the author. `outputs` hold what failing tests and suites printed, by their names."""

    def __init__(self, runner: SuiteRunner, files: ChangedFiles, asked: Asked) -> None:
        self._runner = runner
        self._files = files
        self._asked = asked
        self._check_runner = CheckRunner(runner, files)
        self._comparisons: list[SuiteComparison] = []
        self._retired: dict[Test, HowRetired] = {}
        self._red: list[Test] = []
        self.check_runs: list[CheckRun] = []
        self.evidence = Evidence()
        self.hints = self._check_runner.hints
        self.outputs: dict[str, str] = {}

    def gather(self) -> None:
        """Each step runs only while a PASS is still possible."""
        try:
            self.check_runs = [self._check_runner.on_candidate(check) for check in self._asked.checks]
            # The suite runs even after a check has failed, so that the tests that fail are named.
            self._run_suites()
            if self._has_gone_wrong():
                return
            self._note_skipped_checks()
            self._compare_with_base()
            self._look_for_red()
            self._note_retired()
            self._run_probes()
            self._note_flaky()
        except SetupFailed as error:
            not_run = [
                CheckRun(c.command, fingerprint(c.command), "not_started", c.criterion) for c in self._asked.checks
            ]
            self.check_runs = not_run
            self.evidence = Evidence(suites=[SuiteRun("setup", "the policy's setup commands", "not_started")])
            self.outputs["setup"] = str(error)

    def passes(self, objection: Objection, failed_on: Candidate) -> bool:
        """Whether a test that failed in an earlier validation passes now, under its old name or a new one."""
        return EarlierFailures(self._files, self._edited, self._comparisons).passes_now(objection, failed_on)

    def check_passes(self, check: Check) -> bool:
        try:
            return self._check_runner.on_candidate(check).outcome == "passed"
        except SetupFailed:
            return False

    @cached_property
    def _edited(self) -> EditedTests:
        return EditedTests(self._files)

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self._files.repo, self._files.tree, {test.file for test in self._passing() if test.file})

    def _note(self, **facts: object) -> None:
        self.evidence = replace(self.evidence, **facts)

    def _passing(self) -> set[Test]:
        return passing_in(self._comparisons)

    def _has_gone_wrong(self) -> bool:
        checks_passed = all(run.outcome == "passed" for run in self.check_runs)
        suites_ran = all(suite.outcome == "ran" for suite in self.evidence.suites)
        return not (checks_passed and suites_ran) or bool(self.evidence.failed)

    def _run_suites(self) -> None:
        runs, failed = [], []
        for old, new in self._suites_to_run():
            comparison = SuiteComparison(self._runner, self._files, self._edited, old, new)
            self._comparisons.append(comparison)
            broken = [] if comparison.now.report.problem else comparison.broken()
            failed += [FailedTest(str(test), self._edited.body(test)) for test in broken]
            for test in broken[:_MOST_OUTPUTS]:
                self.outputs[str(test)] = self._cleaned(comparison.now.message(test))
            if new:
                runs.append(self._summary(comparison, broken))
        self._note(suites=runs, failed=failed[:_MOST_LISTED])
        self._note_flaky()

    def _note_flaky(self) -> None:
        self._note(flaky=sorted(map(str, flaky_in(self._comparisons)))[:_MOST_LISTED])

    def _suites_to_run(self) -> list[tuple[Suite | None, Suite | None]]:
        """Each as the base defines it and as the candidate does."""
        files = self._files
        changed = [file for file in files.all if file.role is not Role.PROSE]
        if not changed:
            return []
        old = {suite.name: suite for suite in files.base_suites}
        new = {suite.name: suite for suite in files.candidate_suites}
        defined = [*old.values(), *new.values()]
        names = [suite.name for suite in defined if any(file.path in paths.Patterns(suite.paths) for file in changed)]
        if not names and all(file.role is Role.UPKEEP for file in changed):
            names = [suite.name for suite in defined]
        return [(old.get(name), new.get(name)) for name in dict.fromkeys(names)]

    def _summary(self, comparison: SuiteComparison, broken: list[Test]) -> SuiteRun:
        suite, now = comparison.suite, comparison.now
        problem, cause = now.report.problem, now.report.cause
        if not problem and now.failed and not now.passed and not broken and all(not test.name for test in now.failed):
            problem, cause = "not_started", "no test file can be loaded, with or without the change"
        if problem:
            self.hints.append(f"{suite.name}: {one_line(self._cleaned(cause), 300)}")
            messages = "\n".join(now.message(test) for test in sorted(now.failed)[:1])
            self.outputs[suite.name] = self._cleaned(messages or now.report.output.decode(errors="replace"))
        counts = len(now.passed), len(now.failed), len(now.skipped)
        return SuiteRun(suite.name, suite.label, problem or "ran", *counts, seconds=round(now.report.seconds, 3))

    def _note_skipped_checks(self) -> None:
        """A runner exits with 0 when the very test that a check names is skipped."""
        skipped = [test for comparison in self._comparisons for test in comparison.now.skipped]
        for position, check in enumerate(self._asked.checks):
            if asks_for_skipped(check.command, skipped, self._passing()):
                self.check_runs[position] = replace(self.check_runs[position], cannot_fail=True)

    def _compare_with_base(self) -> None:
        for comparison in self._comparisons:
            self._retired |= comparison.retired(self._is_selected)
            for version in self._asked.persons_tests:
                weakened = comparison.weakened_since(version)
                self._retired |= {test: how for test, how in weakened.items() if self._is_a_persons(test)}
        added = [str(test) for test in sorted(self._passing()) if self._edited.is_added(test)]
        reverts = reverted_commit(self._files) if self._asked.kind != "change" else None
        self._note(added=added[:_MOST_LISTED], inert=self._is_inert(), reverts=reverts)

    def _is_inert(self) -> bool:
        files = self._files
        if not files.only(Role.PROSE, Role.INERT, Role.TEST, Role.SUPPORT):
            return False
        of_tests = [file for file in files.having(Role.TEST, Role.SUPPORT) if not file.exempt]
        if of_tests and not self._passing():
            return False
        # New and edited tests have to pass. One that is skipped here is let through beside one that ran.
        touched = self._edited.touched(test for each in self._comparisons for test in each.now.cases)
        if touched:
            return not self._passing().isdisjoint(touched)
        new_files = [file for file in of_tests if file.before is None and file.role is Role.TEST]
        reported = {test.file for test in self._passing()}
        return not new_files or any(file.path in reported for file in new_files)

    def _look_for_red(self) -> None:
        """First among the tests that the change touches, then in the checks, and last in the whole suite."""
        is_a_change = self._asked.kind == "change"
        if not self._files.changes_behaviour or self.evidence.reverts:
            if is_a_change:
                self.hints.append("only tests, their settings, comments or layout changed")
            return
        search = RedToGreen(self._runner, self._files, self._comparisons)
        touched = self._edited.touched(self._passing())
        added = [test for test in touched if self._edited.is_added(test)]
        self._red = search.among(touched) or search.under_new_settings(added)
        if not self._red:
            self._find_a_red_check()
        if is_a_change and not self._went_green() and self._files.having(Role.CODE, Role.DATA, Role.UPKEEP):
            self._red = search.elsewhere(touched, self._mentions)
            if touched and not self._red:
                also = ", or needs the changed test settings" if self._files.settings else ""
                self.hints.append(f"{touched[0]} passes without this change too{also}")
        self._note(red_to_green=[str(test) for test in self._red])

    def _went_green(self) -> bool:
        return bool(self._red) or any(run.red_before for run in self.check_runs)

    def _find_a_red_check(self) -> None:
        """One is enough."""
        if not self._asked.persons_checks and kinds.is_empty_claim(self._files, self._asked.words[0]):
            self.hints.append("the title claims a fix, but only prose or a version number changed")
            return
        flaky = flaky_in(self._comparisons)
        for position, (check, run) in enumerate(zip(self._asked.checks, self.check_runs, strict=True)):
            if not check.criterion or run.cannot_fail:
                continue
            if any(selects(check.command, test) for test in flaky):
                self.hints.append(f"check {check.criterion} runs a flaky test, so it proves nothing")
            elif self._check_runner.is_red_without_the_change(check):
                self.check_runs[position] = replace(run, red_before=True)
                return

    def _note_retired(self) -> None:
        retired = [RetiredTest(str(test), how, self._excuse(test)) for test, how in self._retired.items()]
        retired.sort(key=lambda each: each.excuse is not None)
        self._note(retired=retired[:_MOST_LISTED])

    def _excuse(self, test: Test) -> Excuse | None:
        if self.evidence.reverts:
            return "reverted"
        if self._is_a_persons(test):
            return None
        if test in self._red and any(names_exactly(text, test) for text in self._asked.words):
            return "replaced"
        return None

    def _run_probes(self) -> None:
        kind = self._asked.kind
        may_be_preserved = kind in ("refactor", "chore") and bool(self._passing())
        if self.evidence.reverts or not (self._went_green() or may_be_preserved):
            return
        runs, unprobed = breakage.find(self._files, kind, self._asked.words), 0
        if self._files.having(Role.CODE):
            first = list(dict.fromkeys([*self._red, *self._edited.touched(self._passing())]))
            passed = list(zip(self._asked.checks, self.check_runs, strict=True))
            probes = Probes(self._runner, self._files, self._comparisons, self._mentions, first, passed)
            probed, unprobed = probes.run(kind, self._files.snapshot.policy.own.validate.probe_seconds)
            runs += probed
        self._note(probes=_gaps_first(runs), unprobed=unprobed)

    def _is_a_persons(self, test: Test) -> bool:
        return any(selects(command, test) for command in self._asked.persons_checks)

    def _is_selected(self, test: Test) -> bool:
        return any(selects(check.command, test) for check in self._asked.checks)

    def _cleaned(self, output: str) -> str:
        return bounded.redacted(output, self._runner.workspace.folder)[-checks.TAIL_CHARACTERS :]


def _gaps_first(runs: list[ProbeRun]) -> list[ProbeRun]:
    return sorted(runs, key=lambda run: run.noticed_by is not None)[:_MOST_LISTED]
