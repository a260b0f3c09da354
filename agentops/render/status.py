"""`ao status`, for a terminal."""

from collections.abc import Iterator

from agentops.render import output
from agentops.scrub import one_line
from agentops.status.overview import Status
from agentops.store.event import short
from agentops.wording import plural

_ITEM_CHANGED = {True: "has changed since the intent was made", False: "unchanged"}


def words(now: Status) -> Iterator[str]:
    yield f"branch   {now.branch or 'none (detached HEAD)'}"
    if now.gate_active:
        yield "gate     active"
    elif now.inactive_hooks:
        yield f"gate     not active in {', '.join(now.inactive_hooks)}: {now.gate_problem}"
    else:
        yield f"gate     not active: {now.gate_problem}"
    yield from _intent(now)
    if now.handoff:
        from agentops.render import handoffs

        yield f"handoff  {short(now.handoff.id)} {handoffs.headline(now.handoff)}"
        yield from output.table(((label, one_line(text, 200)) for label, text in handoffs.points(now.handoff)), 10)
    for review in now.own_requests[:5]:
        yield f"review   {short(review.id)} {review.title} (waits for a reviewer)"
    if answer := now.review_answer:
        yield f"review   {short(answer.id)} {answer.subject} (answered: {answer.result})"
    if now.to_review:
        yield f"review   {plural(len(now.to_review), 'request')} from others; see: ao review --list"
    for run in now.runs[:5]:
        yield f"run      {short(run.id)} {run.title} ({run.state})"
    yield from _changes(now)
    ledger = [plural(now.events, "event")]
    if now.unpublished:
        ledger.append(f"{now.unpublished:,} not published")
    if now.problems:
        ledger.append(f"{plural(now.problems, 'commit')} not usable")
    yield f"ledger   {', '.join(ledger)}"
    yield f"next: {now.next}"


def _intent(now: Status) -> Iterator[str]:
    if now.intent is None:
        yield "intent   none"
    else:
        yield f"intent   {short(now.intent.id)} {now.intent.subject}"
    if now.item:
        changed = None if now.item.changed is None else _ITEM_CHANGED[now.item.changed]
        yield f"item     {', '.join(filter(None, (now.item.id, now.item.state, changed)))}"
    if now.verdict:
        yield f"verdict  {short(now.verdict.id)} {', '.join(filter(None, (now.verdict.result, now.verdict_lapse)))}"


def _changes(now: Status) -> Iterator[str]:
    count = plural(now.changed, "gated path")
    if now.uncovered:
        yield f"changes  {count}, {len(now.uncovered):,} with no PASS"
        yield from output.table(((each.path, each.reason) for each in now.uncovered), 10)
    elif now.requested:
        yield f"changes  {count}, {now.requested:,} with no PASS that may go to a branch for review"
    elif now.changed:
        yield f"changes  {count}, all covered"
    else:
        yield f"changes  {count}"
    if now.committed_uncovered:
        yield f"commits  {plural(len(now.committed_uncovered), 'path')} with no PASS, so a push would be blocked"
        yield from output.table(((each.path, each.reason) for each in now.committed_uncovered), 10)
