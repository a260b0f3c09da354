"""What a run's branches, refs and sessions are called."""

from agentops.events.run import Run
from agentops.state.runs import branch_name
from agentops.store.event import Event, short

# The task under whose name `ao rpi` plans, and builds a plan of one intent.
WHOLE_GOAL = "work"
# The task under whose name a wave is integrated.
INTEGRATION = "merge"
# The task under whose name the judge looks back on the run.
POSTMORTEM = "postmortem"


def branch(run: Event[Run]) -> str:
    """It only ever holds judged commits, and no worker has it checked out."""
    return branch_name(run.body.kind, run.id)


def task_branch(run: Event[Run], task: str) -> str:
    return f"{branch(run)}-{task}"


def work_refs(run: Event[Run]) -> str:
    return f"refs/agentops/work/{short(run.id)}/"


def session(run: Event[Run], task: str) -> str:
    return f"ao-{short(run.id)}-{task}"


def tmux_family(run: Event[Run]) -> str:
    """Apart from the run's own family, which ends with its runner."""
    return f"tmux:{run.id}"
