"""Brings in other tools' files. Each module here is one kind of input, and is found automatically.

A module has two functions. `recognises(path: Path) -> bool` looks at the content of a file or folder, and says no to
what it cannot read. `run(repo, actor, path: Path) -> ImportReport` imports it, and adds nothing when it is run again.
"""

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol, cast

import msgspec

from agentops import documents
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.store.event import Actor


class ImportReport(msgspec.Struct, frozen=True):
    """What one file or folder gave. `kind` is a plural noun, and `known` counts what was imported before.

    `notes` are things to tell the user. An `error` is the reason why the input could not be imported.
    """

    path: str
    kind: str
    imported: int = 0
    known: int = 0
    notes: list[str] = []
    error: str | None = None


class Importer(Protocol):
    def recognises(self, path: Path) -> bool: ...

    def run(self, repo: Repo, actor: Actor, path: Path) -> ImportReport: ...


def import_paths(repo: Repo, actor: Actor, names: Sequence[str]) -> Iterator[ImportReport]:
    """Nothing is written unless every name holds something to import. After that, one bad file stops no other."""
    importers = {
        module.name: cast(Importer, importlib.import_module(f"{__name__}.{module.name}"))
        for module in pkgutil.iter_modules(__path__)
        if not module.name.startswith("_")
    }
    kinds_by_path: dict[Path, str | None] = {}
    for name in names:
        if not Path(name).exists():
            raise AgentOpsError(f"cannot read {name}: No such file or directory")
        found = dict(_recognised(Path(name), importers))
        if not any(found.values()):
            if Path(name).is_file():
                documents.read_text(name)  # names the cause, if it is the encoding, the size or a permission
            kinds = ", ".join(kind.replace("_", " ") for kind in importers)
            raise AgentOpsError(f"{name} holds nothing that can be imported; the known kinds are: {kinds}")
        kinds_by_path |= found
    for path, kind in kinds_by_path.items():
        try:
            yield importers[kind].run(repo, actor, path) if kind else ImportReport(str(path), "unknown")
        except AgentOpsError as error:
            yield ImportReport(str(path), kind or "unknown", error=str(error))


def _recognised(path: Path, importers: dict[str, Importer]) -> Iterator[tuple[Path, str | None]]:
    """A folder that no importer recognises as a whole is walked."""
    kind = next((name for name, importer in importers.items() if importer.recognises(path)), None)
    if kind or not path.is_dir():
        yield path, kind
        return
    for child in sorted(path.iterdir()):
        if child.name != ".git" and (child.is_file() or (child.is_dir() and not child.is_symlink())):
            yield from _recognised(child, importers)
