"""A projection whose queries leave revoked events out."""

import sqlite3
from functools import cached_property

from agentops.events.verdict import Revocation
from agentops.state.packing import id_number
from agentops.state.projection import LedgerProjection
from agentops.store.event import Body, Event


class RevocableProjection(LedgerProjection):
    """Whether a revocation is in effect depends on the policy, so validity is asked when the rows are read.

    Asking costs more than a hook's whole lookup. So `fold` notes which events a revocation names, and while there
    are none, nothing is asked.
    """

    def create(self, db: sqlite3.Connection) -> None:
        super().create(db)
        db.execute("CREATE TABLE to_ask_about (id TEXT PRIMARY KEY) WITHOUT ROWID")

    def fold(self, db: sqlite3.Connection, event: Event[Body], commit: str) -> None:
        if isinstance(event.body, Revocation) and len(event.body.target) == len(event.id):
            db.execute("INSERT OR IGNORE INTO to_ask_about VALUES (?)", (event.body.target,))

    @cached_property
    def revoked(self) -> set[str]:
        named = [event_id for (event_id,) in self.rows("SELECT id FROM to_ask_about")]
        if not named:
            return set()
        from agentops.state import validity

        with validity.in_force(self.repo) as events:
            return {event_id for event_id in named if events.revocation(event_id)}

    @property
    def not_revoked(self) -> str:
        """SQL to follow a column that holds event ids as bytes."""
        listed = ", ".join(f"x'{event_id}'" for event_id in self.revoked)
        return f"NOT IN ({listed})"

    @property
    def number_not_revoked(self) -> str:
        """The same, for a column that holds each event's `id_number`."""
        return f"NOT IN ({', '.join(str(id_number(event_id)) for event_id in self.revoked)})"

    def refresh(self) -> None:
        self.__dict__.pop("revoked", None)
        super().refresh()
