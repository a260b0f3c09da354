from agentops.audit import shelf
from agentops.audit.overview import IntentRow


def test_rows_keep_their_edits_and_their_order_when_they_do_not_fit_in_memory(monkeypatch):
    monkeypatch.setattr(shelf, "_MOST_IN_MEMORY", 2)
    rows = shelf.Shelf(IntentRow)
    for name, time in zip("abcde", "13322", strict=True):
        rows.add(IntentRow(name, time, "Title", "ann"))
        rows.get("b" if name != "a" else "a").state += name

    assert len(rows) == 5
    assert rows.get("unknown") is None
    assert [(row.id, row.state) for row in rows] == [("c", ""), ("b", "bcde"), ("e", ""), ("d", ""), ("a", "a")]
