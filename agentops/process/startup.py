"""Shortens the start of a process that is over in a tenth of a second."""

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
