"""All projections at once."""

import importlib
import pkgutil
import shutil

from agentops import state
from agentops.git.repo import Repo
from agentops.state.catalog import Catalog
from agentops.state.projection import Projection
from agentops.state.store import folder_of


def projections() -> list[type[Projection]]:
    """Every projection that this package defines."""
    for module in pkgutil.iter_modules(state.__path__):
        importlib.import_module(f"{state.__name__}.{module.name}")
    return Projection.__subclasses__()


def rebuild(repo: Repo) -> int:
    """Throw the cache away and fold the ledger again. Returns the number of events."""
    shutil.rmtree(folder_of(repo, "cache"), ignore_errors=True)
    for kind in projections():
        projection = kind(repo)
        projection.refresh()
        projection.close()
    return Catalog(repo).count()
