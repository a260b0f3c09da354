"""What one of our own processes does first."""

import sys


def import_msgspec_alone() -> None:
    """msgspec loads typing_extensions and inspect if the first is installed. It works without, and starts sooner."""
    if "typing_extensions" in sys.modules:
        return
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]


def interrupt_on_signals() -> None:
    """As exceptions, these end the children and remove the throw-away checkouts, as Ctrl-C does."""
    import signal

    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
