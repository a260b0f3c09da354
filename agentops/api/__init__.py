"""The Python API: the ledger, the gate, and stores of a program's own. See api.md and store.md in docs/reference.

Only the names in `__all__` are kept stable.
"""

from agentops.api.ledger import Ledger
from agentops.audit.coverage import CoverageStatus
from agentops.audit.report import Audit
from agentops.errors import AgentOpsError
from agentops.events.intent import Criterion, Intent
from agentops.events.learning import Learning
from agentops.events.verdict import Result, Verdict, Waiver
from agentops.events.work import Handoff
from agentops.gate import GateResult
from agentops.store.definition import Invalid, Unreadable
from agentops.store.event import Actor, Body, Event, Record
from agentops.store.projection import Projection
from agentops.store.store import Store

# Shorter names for the same classes.
Answer = GateResult
Status = CoverageStatus

__all__ = [
    "Actor",
    "AgentOpsError",
    "Answer",
    "Audit",
    "Body",
    "CoverageStatus",
    "Criterion",
    "Event",
    "GateResult",
    "Handoff",
    "Intent",
    "Invalid",
    "Learning",
    "Ledger",
    "Projection",
    "Record",
    "Result",
    "Status",
    "Store",
    "Unreadable",
    "Verdict",
    "Waiver",
]
