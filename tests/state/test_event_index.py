import itertools

from agentops import times
from agentops.events.ledger import ledger
from agentops.runtimes.identity import current_actor
from agentops.state import event_index
from agentops.state.event_index import EventIndex, Filter
from benchmarks.synth import Synthesiser


def test_every_filter_selects_what_a_plain_reading_does_across_pages_and_spans(world, monkeypatch):
    monkeypatch.setattr(event_index, "_PAGE", 7)
    monkeypatch.setattr(event_index, "_FIRST_SPAN", 2)
    repo = world.plain().open()
    actor = current_actor(repo)
    synthesiser = Synthesiser(actor, 120, 1)
    # Times need not follow the clocks.
    synthesiser.times = (1_700_000_000 + (number * 37 % 120) * times.DAY / 4 for number in itertools.count())
    ledger(repo).append_batch(lambda batch: synthesiser.fill(batch, 120), actor)
    events, index = list(ledger(repo).events()), EventIndex(repo)
    stamps = sorted(event.time for event in events)
    intent = next(event.body.intent for event in events if event.type == "verdict")

    def fits(event, wanted):
        paths = [f"{path}/" for path in event.body.touched_paths()]
        return (
            event.type in (wanted.types or [event.type])
            and wanted.intent in (None, event.id, getattr(event.body, "intent", None))
            and (not wanted.path or any(path.startswith(f"{wanted.path}/") for path in paths))
            and (wanted.since or "") <= event.time <= (wanted.until or "9")
        )

    choices = (
        [(), ["verdict"], ["intent", "learning"]],
        [None, intent],
        [None, "src", "src/app.py", "sr"],
        [None, stamps[90]],
        [None, stamps[100], "2000-01-01T00:00:00Z"],
    )
    for wanted in itertools.starmap(Filter, itertools.product(*choices)):
        expected = [(event.id, event.time) for event in events if fits(event, wanted)]
        assert [(each.id, each.time) for each in index.select(wanted)] == expected, wanted
        assert [(each.id, each.time) for each in index.select(wanted, 9)] == expected[:9], wanted
    assert list(ledger(repo).events_at(index.commits_in_order())) == events[::-1]
    assert index.find(events[0].id[:7].upper()).id == events[0].id
