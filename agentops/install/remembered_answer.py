"""Notes that the gate allows one tree, so that the commit hook can let it through without starting Python.

The note holds the tree, what the refs that the answer depends on pointed to, and the names of those refs. gate.sh only
compares them with the index and the refs of the moment. The push gate never reads the note.
"""

import contextlib
from pathlib import Path

from agentops import gate
from agentops.errors import AgentOpsError
from agentops.events.ledger import BORROWED_VARIABLE, DEFINITION
from agentops.git.repo import Repo
from agentops.install import hook_files
from agentops.install.hook_script import INSTALL_FOLDER

# A forced fetch can put the ledger's ref back where it was, while the newer events still count. Its reflog shows that,
# also where the times of files are too coarse for the check that gate.sh makes of the journal.
_NAMES = ("HEAD", "MERGE_HEAD", DEFINITION.ref, f"{DEFINITION.ref}@{{1}}", *DEFINITION.fetched_refs)


def remember(repo: Repo, tree: str) -> None:
    """Notes nothing if the answer depends on more than these refs, or on any error. The hook then asks the gate."""
    # The history of a shallow clone can grow while no ref moves.
    if not _file(repo).parent.is_dir() or repo.shallow or repo.env.get(BORROWED_VARIABLE):
        return
    with contextlib.suppress(AgentOpsError, OSError):
        found = repo.lookup(_NAMES)
        head, merge_head, *_ = found
        if not head or merge_head or not gate.passes_at_once(repo, head, tree):
            return
        # Another process may have moved a ref while the gate was asked.
        if repo.lookup(_NAMES) == found:
            state = " ".join(commit or f"{name} missing" for name, commit in zip(_NAMES, found, strict=True))
            hook_files.write(_file(repo), "".join(f"{line}\n" for line in (tree, state, *_NAMES)))


def forget(repo: Repo) -> None:
    _file(repo).unlink(missing_ok=True)


def _file(repo: Repo) -> Path:
    return Path(repo.common_dir, INSTALL_FOLDER, "answer")
