import gc
import sys

# The process is over in milliseconds, and collecting during imports is a good part of them.
gc.disable()

from agentops.hook.git import main  # noqa: E402

sys.exit(main(sys.argv[1:]))
