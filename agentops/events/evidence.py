"""What the suites and the probes showed about a candidate. A test is named `FILE::NAME`, without its parameters."""

from typing import Literal

from agentops.store.event import EventId, ObjectId, Record

Basis = Literal["inert", "preserved", "tested", "judged", "reviewed"]
HowRetired = Literal["removed", "skipped", "rewritten", "emptied"]
Excuse = Literal["replaced", "reverted"]


class SuiteRun(Record, frozen=True):
    """One of the project's suites on the candidate. `ran` says that it gave results, whatever they were."""

    name: str
    command: str
    outcome: Literal["ran", "not_started", "timed_out", "bad_report"]
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    seconds: float = 0.0


class FailedTest(Record, frozen=True):
    """`body` is a digest of the test's code, by which it is still known after a rename."""

    test: str
    body: str = ""


class RetiredTest(Record, frozen=True):
    """A test of the base that no longer holds the code to account.

    `excuse` lets an agent retire it: it was `replaced` by a version that went from red to green, and the intent
    names it, or it belongs to work that is exactly `reverted`.
    """

    test: str
    how: HowRetired
    excuse: Excuse | None = None


class ProbeRun(Record, frozen=True):
    """One function or constant, broken on purpose. `function` is empty for a whole file.

    A file that the change itself breaks, unnoticed by any test, is stored in the same way. Then `how` says why.
    """

    path: str
    function: str
    how: str
    noticed_by: str | None = None

    @property
    def is_breakage(self) -> bool:
        return not self.function and self.how != "whole file"


class Evidence(Record, frozen=True):
    """`failed` tests fail with the change and not without it. `unprobed` counts what the time budget left out."""

    suites: list[SuiteRun] = []
    failed: list[FailedTest] = []
    flaky: list[str] = []
    added: list[str] = []
    red_to_green: list[str] = []
    retired: list[RetiredTest] = []
    probes: list[ProbeRun] = []
    unprobed: int = 0
    inert: bool = False
    reverts: ObjectId | None = None


class Objection(Record, frozen=True):
    """What an earlier verdict held against the same work: a `finding` of `judge`, or a `test` or `check` that failed.

    `content` is that verdict's digest of the work, or the digest of the test's code or the check's command.
    A test or a check is `settled` once it passes.
    """

    id: str
    kind: Literal["finding", "test", "check"]
    text: str
    verdict: EventId
    judge: str = ""
    content: str = ""
    evidence: list[str] = []
    settled: bool = False


class RequiredBasis(Record, frozen=True):
    """The policy lets `path` change only on one of these bases."""

    path: str
    any_of: list[Basis]
