"""Runs well-behaved tools, such as git, and programs that a person works with."""

import contextlib
import signal
import subprocess
from collections.abc import Generator, Iterator, Mapping, Sequence

from agentops.errors import AgentOpsError

Finished = subprocess.CompletedProcess[bytes]
Child = subprocess.Popen[bytes]


def capture(
    argv: Sequence[str], *, cwd: str | None = None, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> Finished:
    try:
        return subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise AgentOpsError(f"cannot run {argv[0]}: {error.strerror}") from error


def records(
    argv: Sequence[str], separator: bytes, *, cwd: str, env: Mapping[str, str], stdin: bytes = b""
) -> Generator[bytes, None, Finished]:
    """Yield the output piece by piece, and return how the program ended. It must read all its input first."""
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        assert child.stdin and child.stdout and child.stderr
        try:
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.write(stdin)
            rest = b""
            while chunk := child.stdout.read(max(1 << 16, len(rest))):
                *whole, rest = (rest + chunk).split(separator)
                yield from whole
            complaint = child.stderr.read()
            return Finished(argv, child.wait(), rest, complaint)
        finally:
            child.kill()


@contextlib.contextmanager
def started(argv: Sequence[str], *, cwd: str, env: Mapping[str, str]) -> Iterator[Child]:
    """A program that answers one question after another on its pipes. It is killed at the end."""
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            child.kill()


def on_terminal(argv: Sequence[str], *, cwd: str, env: Mapping[str, str], feed: bytes | None = None) -> Finished:
    """Run a program that a person works with, on the caller's terminal.

    With `feed`, the program is a filter that opens the terminal by itself, and its output is returned.
    """
    # Ctrl-C is for the program. A handler, unlike ignoring the signal, is not inherited.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        output = None if feed is None else subprocess.PIPE
        return subprocess.run(argv, cwd=cwd, env=env, input=feed, stdout=output, check=False)
    except OSError as error:
        raise AgentOpsError(f"cannot run {argv[0]}: {error.strerror}") from error
    finally:
        signal.signal(signal.SIGINT, before)
