"""Work that mostly waits for another program. Importing concurrent.futures would cost what a thread saves."""

import contextlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from agentops.errors import AgentOpsError

T = TypeVar("T")


class Once:
    """Results by key. A thread that asks for one that is being worked out waits for it."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def result(self, key: Hashable, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = work()
        found: T = self._results[key]
        return found


def start(work: Callable[[], T]) -> Callable[[], T]:
    """Returns a function that waits for the result. Work that failed is done again there, so its error is raised."""
    once = Once()

    def result() -> T:
        return once.result(work, work)

    def attempt() -> None:
        with contextlib.suppress(AgentOpsError, OSError):
            result()

    threading.Thread(target=attempt).start()
    return result
