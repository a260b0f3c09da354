"""Is each changed path covered between a trusted start and the end?

This is the front door, and nothing outside the package imports its modules. Each name is loaded when it is first used,
so that the commit hook does not pay for the others.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentops.gate.base import CandidateBase as CandidateBase
    from agentops.gate.base import candidate_base as candidate_base
    from agentops.gate.base import still_uncovered as still_uncovered
    from agentops.gate.commit import gate_commit as gate_commit
    from agentops.gate.commit import gate_tree as gate_tree
    from agentops.gate.commit import passes_at_once as passes_at_once
    from agentops.gate.decide import SETUP_FILES as SETUP_FILES
    from agentops.gate.grants import accepts as accepts
    from agentops.gate.history import CommitResult as CommitResult
    from agentops.gate.history import HistoryGate as HistoryGate
    from agentops.gate.preview import gate_preview as gate_preview
    from agentops.gate.push import gate_current_branch as gate_current_branch
    from agentops.gate.push import gate_push as gate_push
    from agentops.gate.push import gate_receive as gate_receive
    from agentops.gate.push import parse_updates as parse_updates
    from agentops.gate.ranges import gate_range as gate_range
    from agentops.gate.result import Covered as Covered
    from agentops.gate.result import GateResult as GateResult
    from agentops.gate.result import Span as Span
    from agentops.gate.result import Uncovered as Uncovered
    from agentops.gate.retired import is_retired as is_retired
else:
    _NAMES = {
        "base": ("CandidateBase", "candidate_base", "still_uncovered"),
        "commit": ("gate_commit", "gate_tree", "passes_at_once"),
        "decide": ("SETUP_FILES",),
        "grants": ("accepts",),
        "history": ("CommitResult", "HistoryGate"),
        "preview": ("gate_preview",),
        "push": ("gate_current_branch", "gate_push", "gate_receive", "parse_updates"),
        "ranges": ("gate_range",),
        "result": ("Covered", "GateResult", "Span", "Uncovered"),
        "retired": ("is_retired",),
    }

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
