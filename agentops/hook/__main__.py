import gc
import sys

from agentops.process.startup import import_msgspec_alone

# The process is over in milliseconds, and collecting during imports is a good part of them.
gc.disable()

if sys.argv[1:2] == ["agent"]:
    from agentops.agents.hooks import dispatch

    dispatch.main("".join(sys.argv[2:3]))

from agentops.state import moment  # noqa: E402

opening = moment.start_opening() if sys.argv[1:2] in (["pre-commit"], ["pre-merge-commit"]) else None
import_msgspec_alone()

from agentops.hook.git import main  # noqa: E402
from agentops.render.output import leave  # noqa: E402

leave(main(sys.argv[1:], opening))
