"""Runs programs that a person works with, on the caller's terminal."""

import signal
import subprocess
from collections.abc import Mapping, Sequence

from agentops.errors import AgentOpsError
from agentops.process.plain import Finished


def run(argv: Sequence[str], *, cwd: str, env: Mapping[str, str], feed: bytes | None = None) -> Finished:
    """With `feed`, the program is a filter that opens the terminal by itself, and its output is returned."""
    # Ctrl-C is for the program. A handler, unlike ignoring the signal, is not inherited.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        output = None if feed is None else subprocess.PIPE
        return subprocess.run(argv, cwd=cwd, env=env, input=feed, stdout=output, check=False)
    except OSError as error:
        raise AgentOpsError(f"cannot run {argv[0]}: {error.strerror}") from error
    finally:
        signal.signal(signal.SIGINT, before)
