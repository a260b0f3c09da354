"""What a run keeps outside the ledger: its lock and its workers' words in the git directory, its worktrees at home."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from agentops.errors import AgentOpsError
from agentops.events.ledger import ledger
from agentops.events.run import Step
from agentops.git.repo import Repo
from agentops.scrub import scrub
from agentops.state.runs import OWN_EVENTS, is_running, local_folder
from agentops.store.append import Batch
from agentops.store.event import Actor, Body, Event, short

B = TypeVar("B", bound=Body)
T = TypeVar("T")

LAST_ERROR = "error"


def state_home(repo: Repo) -> Path:
    given = os.environ.get("XDG_STATE_HOME", "")
    home = Path(given if os.path.isabs(given) else os.path.expanduser("~/.local/state"), "agentops", "runs").resolve()
    if home.is_relative_to(repo.root):
        raise AgentOpsError(f"worktrees would go into {home}, inside this checkout; set XDG_STATE_HOME to elsewhere")
    home.mkdir(0o700, parents=True, exist_ok=True)
    return home


class RunDir:
    """It exists only in the clone that started the run."""

    def __init__(self, repo: Repo, run: str) -> None:
        self.run = run
        self._repo = repo
        self.folder = Path(local_folder(repo, run))
        self.cancel_request = self.folder / "cancel"
        self._now = self.folder / "now"

    def create(self, home: Path, project: str, values: Mapping[str, object] | None = None) -> None:
        self._now.mkdir(parents=True)
        for name, value in (values or {}).items():
            self.save(name, value)
        (self.folder / OWN_EVENTS).touch()
        (self.folder / "project").write_bytes(os.fsencode(project))
        (self.folder / "home").write_bytes(os.fsencode(home / self.run[:16]))

    def exists(self) -> bool:
        return (self.folder / "home").exists()

    def record(self, subject: str, body: B, actor: Actor) -> Event[B]:
        """Append an event of the run. Its id is noted first, so that no kill can leave it looking like a stranger's."""

        def add(batch: Batch) -> Event[B]:
            event = batch.add(subject, body)
            if (self.folder / OWN_EVENTS).exists():
                with open(self.folder / OWN_EVENTS, "a") as file:
                    file.write(f"\n{event.id}")
                    file.flush()
                    os.fsync(file.fileno())
            return event

        return ledger(self._repo).append_batch(add, actor)

    @property
    def home(self) -> Path:
        """Noted at the start, so that a resume under another environment finds the worktrees."""
        noted = Path(os.fsdecode((self.folder / "home").read_bytes()))
        # The clone may have been moved to another machine or account.
        return noted if noted.parent.is_dir() else state_home(self._repo) / noted.name

    @property
    def project(self) -> str:
        """The name of the checkout's folder, which a resume from another worktree would not know."""
        return os.fsdecode((self.folder / "project").read_bytes())

    @contextlib.contextmanager
    def held(self, patience: float) -> Iterator[int]:
        """The lock of the run's process. The system frees it when that dies."""
        with open(self.folder / "lock", "a") as file:
            deadline = time.monotonic() + patience
            while not _try_lock(file.fileno()):
                if time.monotonic() > deadline:
                    raise AgentOpsError(f"run {short(self.run)} is still running; see: ao rpi status {short(self.run)}")
                time.sleep(0.05)
            yield file.fileno()

    def is_held(self) -> bool:
        return is_running(str(self.folder))

    def write(self, name: str, text: str) -> None:
        (self.folder / f"{name}.txt").write_bytes(scrub(text).encode(errors="replace"))

    def read(self, name: str) -> str:
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / f"{name}.txt").read_text("utf-8")
        return ""

    def save(self, name: str, value: object) -> None:
        draft = self.folder / f"{name}.draft"
        draft.write_bytes(msgspec.json.encode(value))
        draft.replace(self.folder / f"{name}.json")

    def load(self, name: str, kind: type[T]) -> T | None:
        with contextlib.suppress(FileNotFoundError):
            return msgspec.json.decode((self.folder / f"{name}.json").read_bytes(), type=kind)
        return None

    def keep_output(self, step: Step, output: str) -> None:
        if output or self.output_of(step):
            self.write(_output_name(step), output)

    def output_of(self, step: Step) -> str:
        """What commands printed when the step failed. It is never in the ledger."""
        return self.read(_output_name(step)) if self.exists() else ""

    @contextlib.contextmanager
    def doing(self, task: str, phase: str) -> Iterator[None]:
        note = self._now / f"{task}.{phase}"
        note.touch()
        try:
            yield
        finally:
            note.unlink(missing_ok=True)

    def activities(self) -> dict[str, str]:
        """The phase that each task is in, or was in when its runner was killed."""
        return {note.stem: note.suffix[1:] for note in sorted(self._now.glob("*"))}

    def clear(self) -> None:
        for note in (*self._now.glob("*"), self.cancel_request):
            note.unlink(missing_ok=True)


def _output_name(step: Step) -> str:
    return f"{step.task}-{step.phase}-{step.attempt + 1}-{step.outcome}"


def _try_lock(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
