"""Looks back on a run: the judge proposes learnings and next work, from the record of its steps."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from agentops.errors import AgentOpsError
from agentops.events.council import Council
from agentops.events.run import NextWork, Postmortem
from agentops.git import changes
from agentops.git.repo import Repo
from agentops.items import items
from agentops.judges import council
from agentops.knowledge import pool
from agentops.runs import names
from agentops.runs.runner import Runner, RunStopped, cost_of_judging
from agentops.runs.task_worktree import TaskWorktree
from agentops.scrub import one_line
from agentops.state.items import Items
from agentops.state.runs import Runs, own_events
from agentops.store.event import Event, short
from agentops.wording import listed

TAG = "next-work"
_MOST_NEXT_WORK = 5
_MOST_PATHS = 200


def hold(runner: Runner) -> Postmortem | None:
    """None if there is nothing to look back on, or no judge to do it. It never changes how the run has ended."""
    intents = [end.intent for end in runner.ends.values() if end.verdict]
    if runner.options.skip_postmortem or not runner.has_judge or not intents:
        return None
    try:
        event = _council(runner)
    except (AgentOpsError, RunStopped) as error:
        runner.progress.note(f"no postmortem: {error}")
        return None
    pool.propose(runner.repo, council.proposed_learnings(event, intents[-1]))
    next_work = []
    for proposal in [each for each in event.body.proposals if each.kind == "work"][:_MOST_NEXT_WORK]:
        body = f"From the postmortem of run {short(runner.run.id)}."
        if proposal.paths:
            body += f" It is about {listed(proposal.paths, 20)}."
        item = items.propose_task(runner.repo, runner.actor, proposal.text, body, TAG)
        next_work.append(NextWork(item.id, proposal.text))
    cost = cost_of_judging([member.sealed for member in event.body.members]).cost_usd
    return Postmortem(event.id, next_work, cost)


def harvested(repo: Repo) -> dict[str, NextWork]:
    """The next work that this clone's runs have proposed, oldest first, by item."""
    with contextlib.closing(Runs(repo)) as runs:
        own = [run_id for run_id in reversed(runs.newest_first()) if own_events(repo, run_id)]
        ends = [runs.history(run_id).end for run_id in own]
    return {work.item: work for end in ends if end and end.postmortem for work in end.postmortem.next_work}


def is_waiting(repo: Repo, work: NextWork) -> bool:
    with contextlib.closing(Items(repo)) as store:
        item = store.get(work.item)
    return item is not None and item.status in items.WAITING


def _council(runner: Runner) -> Event[Council]:
    # A resume holds another only if there is more to look back on.
    note = f"postmortem-{len(runner.steps)}"
    if known := runner.run_dir.load(note, str):
        return runner.load(known, Council)
    runner.check_cost()
    worktree = TaskWorktree(runner, names.POSTMORTEM)
    with runner.run_dir.doing(names.POSTMORTEM, "postmortem"):
        checkout = worktree.checkout(runner.tip(), runner.tree_of(runner.tip()))
        record = worktree.home / "record-of-the-run.md"
        record.write_text("\n".join(_record(runner)), "utf-8")
        question = f"This hands-free run met its goal: {one_line(runner.run.body.goal or runner.run.subject, 2000)}"
        panel = replace(runner.panel, count=1)
        request = council.CouncilRequest("postmortem", files=(str(record),), question=question, panel=panel)
        event = council.convene(checkout, runner.actor, request, worktree.progress)
    if not event.body.answered:
        raise AgentOpsError(f"the judge did not answer: {event.body.members[0].sealed.error}")
    runner.run_dir.save(note, event.id)
    runner.progress.note(f"postmortem {event.body.result} {short(event.id)}")
    return event


def _record(runner: Runner) -> Iterator[str]:
    """Only what the ledger has already, since the judge's words go there too."""
    yield "## Tasks"
    for end in runner.ends.values():
        yield f"- {end.task}, {end.title}: {end.result} {end.reason}"
    yield "## Steps"
    for step in runner.steps:
        yield f"- {step.task} {step.phase}, attempt {step.attempt + 1}: {step.outcome} {step.detail}"
    yield "## Files that were changed"
    yield listed(list(changes.between(runner.repo, runner.run.body.base, runner.tip())), _MOST_PATHS)
