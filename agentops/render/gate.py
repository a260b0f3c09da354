"""The gate's result, for a terminal and for CI."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentops.git.repo import Repo
from agentops.render import output
from agentops.scrub import printable
from agentops.wording import plural

if TYPE_CHECKING:
    from agentops.gate import GateResult

_MOST_ANNOTATIONS = 50


def report(repo: Repo, result: GateResult, *, as_json: bool = False) -> int:
    """Print the result, which is nothing when all is well, and return the exit code."""
    if result.uncovered:
        from agentops.status.next_step import next_step

        result.next = next_step(repo, result)
    for warning in result.warnings:
        output.warn(f"warning: {warning}")
    output.emit(result, words, as_json=as_json, stream=sys.stderr)
    if os.environ.get("GITHUB_ACTIONS") == "true" and result.action == "range":
        output.say(_annotations(result), sys.stderr if as_json else sys.stdout, runner_commands=True)
    return 0 if result.allowed else 1


def words(result: GateResult) -> Iterator[str]:
    if not result.uncovered:
        if result.requested:
            count = plural(len(result.requested), "path")
            yield f"agentops: {result.action} allowed for review; {count} cannot go to a trunk until the review passes"
        return
    if result.uncovered[0].path.startswith("refs/") and result.changed == 1:
        yield f"agentops: {result.action} blocked"
    else:
        outcome = "warning:" if result.allowed else f"{result.action} blocked,"
        count = f"{len(result.uncovered):,} of {plural(result.changed, 'changed path')}"
        verb = "has" if len(result.uncovered) == 1 else "have"
        yield f"agentops: {outcome} {count} {verb} no PASS"
    yield from output.table(
        (each.path, f"{each.reason} [{each.ref}]" if each.ref else each.reason) for each in result.uncovered
    )
    yield f"next: {result.next}"


def code_quality(result: GateResult) -> list[dict[str, object]]:
    """The report that GitLab shows beside the files of a merge request."""
    from agentops.store.event import fingerprint

    return [
        {
            "description": f"No PASS: {each.reason}",
            "check_name": "agentops",
            "fingerprint": fingerprint(each.path),
            "severity": "blocker",
            "location": {"path": each.path, "lines": {"begin": 1}},
        }
        for each in result.uncovered
    ]


def _annotations(result: GateResult) -> Iterator[str]:
    for each in result.uncovered[:_MOST_ANNOTATIONS]:
        file = _escaped(each.path).replace(":", "%3A").replace(",", "%2C")
        yield f"::error file={file},title=No PASS::{_escaped(each.reason)}"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
