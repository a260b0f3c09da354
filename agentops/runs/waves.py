"""Orders intents into waves: each after those it depends on, and beside none whose scope it might share."""

import graphlib
from collections.abc import Sequence

from agentops.errors import AgentOpsError
from agentops.events.intent import Closure, Intent
from agentops.events.run import Assignment
from agentops.events.verdict import Result, Verdict
from agentops.git import changes, history
from agentops.intents import overlap, plans
from agentops.items import issue_intents
from agentops.state import validity
from agentops.state.event_index import EventIndex, Filter
from agentops.state.own_intents import made_here
from agentops.store.event import Event, short

MAX_INTENTS = 500


def waiting_here(event_index: EventIndex, base: str) -> list[Event[Intent]]:
    """This clone's open intents of this branch that `base` lacks, oldest first. Any other has to be named."""
    return [each for each in reversed(plans.own_open(event_index.repo)) if not is_delivered(event_index, each.id, base)]


def arrange(event_index: EventIndex, wanted: Sequence[Event[Intent]], base: str) -> list[Assignment]:
    """Dependencies that `base` lacks are taken along."""
    intents = {each.id: each for each in wanted}
    needs: dict[str, list[str]] = {}
    tracked = issue_intents.needs_between(event_index.repo, wanted)
    while unread := [each for each in intents.values() if each.id not in needs]:
        if len(intents) > MAX_INTENTS:
            raise AgentOpsError(f"{len(intents):,} intents are over the limit of {MAX_INTENTS} for one run")
        for intent in unread:
            stated = [*intent.body.depends_on, *tracked.get(intent.id, [])]
            named = dict.fromkeys(newest(event_index, each) for each in stated)
            needs[intent.id] = [each for each in named if each in intents or not is_delivered(event_index, each, base)]
            intents |= {each: event_index.get(each, Intent) for each in needs[intent.id] if each not in intents}
    order = graphlib.TopologicalSorter(needs)
    try:
        order.prepare()
    except graphlib.CycleError as error:
        names = [f"{short(each)} ({intents[each].subject})" for each in reversed(error.args[1])]
        raise AgentOpsError(f"a dependency cycle: {' needs '.join(names)}; revise one of them") from error
    arranged: list[Assignment] = []
    ready: set[str] = set()
    while order.is_active():
        ready.update(order.get_ready())
        wave = _side_by_side([each for each in intents.values() if each.id in ready])
        number = arranged[-1].wave + 1 if arranged else 1
        arranged += [Assignment(each.id, each.subject, number, needs[each.id]) for each in wave]
        ready.difference_update(each.id for each in wave)
        order.done(*(each.id for each in wave))
    return arranged


def require_asked_for(
    event_index: EventIndex, wanted: Sequence[Event[Intent]], assignments: Sequence[Assignment]
) -> None:
    """An intent's checks are commands, and anyone on the team can write or revise a dependency."""
    named = {each.id for each in wanted}
    along = (event_index.get(each.intent, Intent) for each in assignments if each.intent not in named)
    if foreign := [each for each in along if not made_here(event_index.repo, each.id)]:
        first, ids = foreign[0], " ".join(short(each.id) for each in (*wanted, *foreign))
        raise AgentOpsError(
            f"this needs {short(first.id)} ({first.subject}), which {first.actor.email} wrote in another clone; "
            f"read its checks with `ao show`, then run: ao crank {ids}"
        )


def is_ready(event_index: EventIndex, intent_id: str, base: str) -> bool:
    """`base` lacks its work, and has that of all that it depends on."""
    needs = event_index.get(intent_id, Intent).body.depends_on
    is_next = all(is_delivered(event_index, newest(event_index, each), base) for each in needs)
    return is_next and not is_delivered(event_index, intent_id, base)


def newest(event_index: EventIndex, intent_id: str) -> str:
    """Who depends on an intent depends on its revision."""
    while (later := event_index.replaced_by(intent_id)) and later.type == Intent.type:
        intent_id = later.id
    return intent_id


def is_delivered(event_index: EventIndex, intent_id: str, base: str) -> bool:
    """It was closed, or it has a PASS whose work is in the history of `base`."""
    if event_index.latest(Filter([Closure.type], intent_id)):
        return True
    verdicts = event_index.select(Filter([Verdict.type], intent_id))
    with validity.in_force(event_index.repo) as in_force:
        passed = next((each for each in verdicts if each.result == Result.PASS and in_force.counts(each.id)), None)
    if passed is None:
        return False
    repo, judged = event_index.repo, event_index.get(passed.id, Verdict).body.facts.candidate.changes
    now = changes.states(repo, base, {change.path for change in judged})
    differing = [change for change in judged if now.get(change.path) != change.after]
    if all(each.after and history.held(repo, [base], each.path, changes.blob_of(each.after)) for each in differing):
        return True
    # The trailer outlasts a rebase that changes the content. It is asked for last, since a miss reads all of history.
    return bool(history.commits(repo, "--max-count=1", "--fixed-strings", f"--grep=Intent: {intent_id}", base, "--"))


def _side_by_side(ready: list[Event[Intent]]) -> list[Event[Intent]]:
    wave: list[Event[Intent]] = []
    for intent in ready:
        if not any(overlap.may_overlap(intent.body.scope, other.body.scope) for other in wave):
            wave.append(intent)
    return wave
