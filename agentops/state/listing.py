"""Questions to the catalog that audits, exports and imports ask."""

from collections.abc import Sequence

import msgspec

from agentops.state.catalog import Catalog

_AMONG = "IN (SELECT value FROM json_each(?))"


def commits_in_order(
    catalog: Catalog, types: Sequence[str] = (), *, ids: Sequence[str] = (), intents: Sequence[str] = ()
) -> list[str]:
    """The ledger commits of valid events, parents first, in the same order in every clone.

    With `ids` or `intents`, only those events and the events of those intents.
    """
    tests = [(f"(id {_AMONG} OR intent {_AMONG})", [ids, intents])] if ids or intents else []
    tests += [("+" * len(tests) + f"type {_AMONG}", [types])] if types else []
    where = " AND ".join(test for test, _ in tests) or "1"
    values = [msgspec.json.encode(each).decode() for _, lists in tests for each in lists]
    return [row[0] for row in catalog.rows(f"SELECT commit_id FROM events WHERE {where} ORDER BY clock, id", *values)]


def mentioning(catalog: Catalog, kind: str, text: str) -> list[str]:
    """The ids of the events of one type whose subjects hold this text, oldest first."""
    query = "SELECT id FROM events WHERE type = ? AND instr(subject, ?) ORDER BY clock, id"
    return [found for (found,) in catalog.rows(query, kind, text)]
