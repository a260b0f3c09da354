"""What may explain a verdict that is not a PASS, and is known only in this clone."""

import os
from collections.abc import Iterator

from agentops.events.rule import Lacks, gaps
from agentops.events.verdict import Result, Verdict
from agentops.evidence import workspaces
from agentops.evidence.changed_files import ChangedFiles, Role
from agentops.evidence.earlier_work import EarlierWork
from agentops.state.event_index import Filter
from agentops.store.event import short
from agentops.wording import listed


def after(verdict: Verdict, earlier: EarlierWork, gathered: list[str], outputs: dict[str, str]) -> list[str]:
    if verdict.result is Result.PASS:
        return []
    facts = verdict.facts
    unpassed = [run for run in facts.checks if run.outcome != "passed"]
    printed = [*outputs.values(), *(f"{run.command}\n{run.tail}" for run in unpassed)]
    found = list(_missing_files(earlier.files, "\n".join(printed))) if printed else []
    if verdict.result is Result.FAIL:
        return found
    found += [f"{run.path}: {run.how}" for run in facts.evidence.probes if run.is_breakage]
    lacking = {gap.lacks for gap in gaps(facts)}
    if Lacks.RED_TO_GREEN not in lacking:
        return found + (gathered if Lacks.RESULT in lacking else [])
    if facts.declared_change == earlier.intent.id:
        found.append("the title says that behaviour changes, so the work is held to that")
    elif facts.declared_change:
        found.append(f"intent {short(facts.declared_change)} called this work a change, so it is held to that")
    return [*gathered, *found, *_after_a_pass(earlier)]


def _missing_files(files: ChangedFiles, printed: str) -> Iterator[str]:
    """Something failed in the workspace that may well pass in the work tree."""
    snapshot = files.snapshot
    absent = [*workspaces.left_out_files(files.repo), *snapshot.untracked, *snapshot.left_out]
    stems = {path: os.path.splitext(os.path.basename(path.rstrip("/")))[0] for path in absent}
    likely = [path for path, stem in stems.items() if stem and stem in printed]
    if likely:
        yield (
            f"if this passes in your work tree, it may need {listed(likely)}, which a fresh clone lacks: "
            "commit that, or name it under validate.copy in the policy"
        )
    elif absent:
        yield f"it ran on the candidate alone, without these files of your work tree: {listed(absent)}"


def _after_a_pass(earlier: EarlierWork) -> Iterator[str]:
    """A small edit after review shows nothing by itself, but the branch as a whole still may."""
    of_the_intent = earlier.event_index.select(Filter([Verdict.type], earlier.intent.id))
    passes = [each.id for each in of_the_intent if each.result == Result.PASS]
    if not passes:
        return
    base = earlier.event_index.get(passes[-1], Verdict).body.facts.candidate.base
    if base and base != earlier.files.snapshot.candidate.base:
        yield f"this intent has a PASS already; to validate all its work again, run: ao validate --base {short(base)}"
    if earlier.files.only(Role.PROSE, Role.INERT):
        yield "the edit since is inert, so it also passes by itself: ao validate -m TITLE"
