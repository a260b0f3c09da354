"""All projections at once."""

import contextlib
import importlib
import multiprocessing
import os
import pkgutil
import shutil
import sqlite3
from collections.abc import Iterator
from multiprocessing.connection import Connection

import agentops.state
from agentops.errors import AgentOpsError
from agentops.events.ledger import DEFINITION, ledger
from agentops.git.repo import Repo
from agentops.process import locks
from agentops.state.event_index import EventIndex
from agentops.state.projection import LedgerProjection
from agentops.state.revocable import RevocableProjection
from agentops.state.verdict_index import VerdictIndex
from agentops.store import relay
from agentops.store.cache import folder_of
from agentops.store.projection import fill_afresh
from agentops.store.read import Entry


def projections() -> list[type[LedgerProjection]]:
    """Every projection that this package defines."""
    for module in pkgutil.iter_modules(agentops.state.__path__):
        importlib.import_module(f"agentops.state.{module.name}")
    kinds = [*LedgerProjection.__subclasses__(), *RevocableProjection.__subclasses__()]
    return [kind for kind in kinds if kind is not RevocableProjection]


def rebuild(repo: Repo) -> int:
    """Throw the cache away and fold the ledger again. Returns the number of events.

    This process reads the ledger and fills the gate's index. A second fills the others, which takes about as long.
    """
    folder = folder_of(repo, "cache")
    try:
        os.makedirs(folder, exist_ok=True)
        # Two rebuilds at once could each hold files that the other's second process waits for.
        with locks.on_folder(os.path.dirname(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            _fill_in_two_processes(repo, [kind for kind in projections() if kind is not VerdictIndex])
    except (sqlite3.Error, OSError) as error:
        raise AgentOpsError(f"the cache in {folder} cannot be written, and no event is lost: {error}") from error
    with contextlib.closing(EventIndex(repo)) as event_index:
        return event_index.count()


def make_with_verdict_index(repo: Repo, others: list[type[LedgerProjection]]) -> None:
    """If the gate's index and these projections are all missing, make them with one pass over the ledger."""
    if any(os.path.exists(kind(repo).file) for kind in others) or os.path.exists(VerdictIndex(repo).file):
        return
    # Where the cache cannot be written, each index is made in memory when it is first used.
    with contextlib.suppress(sqlite3.Error, OSError), locks.on_folder(os.path.dirname(folder_of(repo, "cache"))):
        _fill_in_two_processes(repo, others)


def _fill_in_two_processes(repo: Repo, others: list[type[LedgerProjection]]) -> None:
    reader = ledger(repo).reader
    heads = reader.heads()
    state, tips = reader.state(heads), reader.tips(heads)
    ours, theirs = multiprocessing.Pipe()
    second = multiprocessing.Process(target=_fill_the_others, args=(repo, others, state, tips, theirs, ours))
    second.start()
    theirs.close()
    try:
        # If the second process has hung up, it has said why.
        with contextlib.suppress(ConnectionError):
            _fill(repo, [VerdictIndex], state, tips, relay.send(reader.entries(tips), ours))
        failure = ours.recv()
    except (EOFError, ConnectionError) as error:
        raise AgentOpsError(
            "the second process that makes the cache was stopped, and no event is lost; try again"
        ) from error
    finally:
        ours.close()
        second.join()
    if failure:
        raise failure


def _fill_the_others(
    repo: Repo, kinds: list[type[LedgerProjection]], state: str, tips: list[str], ours: Connection, theirs: Connection
) -> None:
    """Reports None, or what kept it from writing. If the first process stops, there is nobody to tell."""
    theirs.close()
    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt):
        try:
            _fill(repo, kinds, state, tips, relay.receive(DEFINITION, ours))
        except (sqlite3.Error, OSError) as error:
            ours.send(error)
        else:
            ours.send(None)


def _fill(
    repo: Repo, kinds: list[type[LedgerProjection]], state: str, tips: list[str], entries: Iterator[Entry]
) -> None:
    with contextlib.ExitStack() as stack:
        fill_afresh([stack.enter_context(contextlib.closing(kind(repo))) for kind in kinds], state, tips, entries)
