"""The one reader of shell commands. Nothing is run."""

from agentops.shell.call import EVERYTHING, UNKNOWN, Call, moved
from agentops.shell.exit_status import hides_failure, stops_at_failure
from agentops.shell.options import leading_options
from agentops.shell.programs import Program, programs, scripts
from agentops.shell.reader import calls, inner_calls

__all__ = [
    "EVERYTHING",
    "UNKNOWN",
    "Call",
    "Program",
    "calls",
    "hides_failure",
    "inner_calls",
    "leading_options",
    "moved",
    "programs",
    "scripts",
    "stops_at_failure",
]
