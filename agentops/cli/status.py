"""`ao status` itself. It has no need of click, so that the bare command can start without it."""

from agentops.render import output
from agentops.state import moment


def show(opening: moment.Opening | None = None, *, refresh: bool = False, as_json: bool = False) -> int:
    repo = moment.open_repo(opening)
    from agentops.render.status import words
    from agentops.status.overview import status

    output.emit(status(repo, refresh=refresh), words, as_json=as_json)
    return 0
