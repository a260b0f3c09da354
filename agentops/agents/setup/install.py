"""`ao setup`. Everything is worked out before anything is written, so a refusal changes nothing."""

import contextlib
import json
import os
import shutil
import stat
from collections.abc import Callable
from importlib import resources
from pathlib import Path

import msgspec
from blake3 import blake3

from agentops.agents.adoption import HOOK_MARK
from agentops.agents.setup import agents, settings
from agentops.documents import MAX_BYTES
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo

RECEIPT = "agentops-files.json"

_EMPTY = {".json": "{}\n"}

# What each file is to hold. None removes it.
_NewTexts = dict[Path, str | None]
_Edit = Callable[[str | None, str], str | None]


class Installed(msgspec.Struct, frozen=True):
    """`kept` lists files that are left as they are: the user made or edited them, or they lie behind a link."""

    agent: str
    settings_folder: str
    skills_folder: str
    written: list[str]
    removed: list[str]
    kept: list[str]


def setup(name: str, project: str | None, *, remove: bool = False) -> Installed:
    """Into the `project` at this root, or with None, into the user's home."""
    home, skills = agents.folders(name, project)
    work = _Setup(name, project, remove=remove)
    work.copy_files({} if remove else _copies(name, home, skills))
    work.edit_settings()
    changes = {file: text for file, text in work.finished().items() if text != _read(file)}
    if locked := [file for file in changes if file.exists() and not file.stat().st_mode & stat.S_IWUSR]:
        raise AgentOpsError(f"{locked[0]} is read-only")
    for file, text in changes.items():
        if text is None and not file.is_symlink():
            _delete(file, tops=(home, skills.parent))
        else:
            _write(file, _EMPTY.get(file.suffix, "") if text is None else text)
    if project and not remove and agents.AGENTS[name].local_settings:
        cover_subfolders(project)
    written = [str(file) for file, text in changes.items() if text is not None]
    removed = [str(file) for file, text in changes.items() if text is None]
    return Installed(name, str(home), str(skills), written, removed, [str(file) for file in work.kept])


def cover_subfolders(root: str) -> None:
    """Started in a subfolder, Claude Code reads the project's local settings and not the shared ones.

    So this clone's local settings get the same hooks, which it then runs once. Git is told to ignore the file.
    """
    agent = agents.AGENTS["claude"]
    shared, local = Path(root, agent.folder, agent.settings), Path(root, agent.folder, agent.local_settings)
    shared_text, before = _read(shared) or "", _read(local)
    if HOOK_MARK not in shared_text or not settings.has_current_hooks(shared_text, "claude", str(shared)):
        return
    after = settings.with_hooks(before, "claude", str(local))
    if after == before or _behind_a_link(local, Path(root)):
        return
    repo, name = Repo.open(root).with_env(GIT_LITERAL_PATHSPECS="0"), str(local.relative_to(root))
    if repo.run("ls-files", "--", name):
        return
    if repo.ask("check-ignore", "--", name) is None:
        exclude = Path(repo.git_path("info/exclude"))
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a") as file:
            file.write(f"\n/{name}\n")
    _write(local, after)


class _Setup:
    """The receipt has a digest of each file that was written. Only such a file is ever replaced or removed."""

    def __init__(self, name: str, project: str | None, *, remove: bool) -> None:
        self._name = name
        self._project = project
        self._remove = remove
        self._home, skills = agents.folders(name, project)
        self._places = {"skills": skills, "plugins": self._home / "plugins"}
        self._receipt = self._home / RECEIPT
        try:
            text = (_read(self._receipt) or "{}").removeprefix("\ufeff")
            self._listed = msgspec.json.decode(text, type=dict[str, str])
        except msgspec.DecodeError as error:
            raise AgentOpsError(f"{self._receipt} is damaged ({error}); delete it and run this again") from error
        self._noted: dict[str, str] = {}
        self._texts: _NewTexts = {}
        self.kept: list[Path] = []

    def copy_files(self, copies: dict[Path, str]) -> None:
        known = self._written_before()
        for file in sorted({*copies, *known}):
            there, wanted = _read(file), copies.get(file)
            ours = there is None or _digest(there) == known.get(file)
            current = there is not None and wanted is not None and _digest(there) == _digest(wanted)
            linked = file.is_symlink() or file.parent.is_symlink() or (wanted is None and self._is_linked(file))
            if linked or not (ours or (current and file in known)):
                if not current:
                    self.kept.append(file)
                continue
            self._texts[file] = there if current else wanted
            if wanted is not None:
                place = next(name for name, folder in self._places.items() if file.is_relative_to(folder))
                self._noted[f"{place}/{file.relative_to(self._places[place])}"] = _digest(wanted)

    def edit_settings(self) -> None:
        agent = agents.AGENTS[self._name]
        if agent.settings:
            self._edit(
                agent.settings, lambda text, file: settings.with_hooks(text, self._name, file), settings.without_hooks
            )
        if agent.mcp_settings:
            self._edit(agent.mcp_settings, settings.with_server, settings.without_server)
        if agent.local_settings and self._project:
            # `cover_subfolders` adds the hooks. Here the file is only read, so that a damaged one is refused in time.
            self._edit(agent.local_settings, settings.checked, settings.without_hooks)

    def finished(self) -> _NewTexts:
        if self._remove and self._is_linked(self._receipt):
            return self._texts
        if not self._noted:
            return self._texts | {self._receipt: None}
        if self._noted == self._listed:
            return self._texts
        return self._texts | {self._receipt: json.dumps(self._noted, indent=2) + "\n"}

    def _edit(self, name: str, add: _Edit, take_out: _Edit) -> None:
        file, was_empty = self._home / name, f"was-empty/{name}"
        text = _read(file)
        if not self._remove:
            self._texts[file] = add(text, str(file))
            if was_empty in self._listed or (text is not None and text.strip() in ("", "{}")):
                self._noted[was_empty] = ""
            return
        left = take_out(text, str(file))
        # In the home, settings are often links into a folder of dotfiles. In a project, a link is another agent's.
        if left != text and self._project and self._is_linked(file):
            self.kept.append(file)
        elif left is None and text is not None and was_empty in self._listed:
            self._texts[file] = _EMPTY.get(file.suffix, "")
        else:
            self._texts[file] = left

    def _written_before(self) -> dict[Path, str]:
        known = {}
        for name, digest in self._listed.items():
            place, *parts = name.split("/")
            # A receipt comes with the repository, so it must not reach outside these folders.
            if place in self._places and ".." not in parts and "\0" not in name:
                known[self._places[place].joinpath(*parts)] = digest
        return known

    def _is_linked(self, file: Path) -> bool:
        """In the home, the agent's whole folder may be a link."""
        if self._project:
            return _behind_a_link(file, Path(self._project))
        return _behind_a_link(file, self._home if file.is_relative_to(self._home) else self._places["skills"].parent)


def _behind_a_link(file: Path, top: Path) -> bool:
    return file.resolve() != top.resolve() / file.relative_to(top)


def _copies(name: str, home: Path, skills: Path) -> dict[Path, str]:
    bundled = Path(str(resources.files("agentops") / "bundled"))
    sources = {skills / file.relative_to(bundled / "skills"): file for file in (bundled / "skills").glob("*/**/*.md")}
    if plugin := agents.AGENTS[name].plugin:
        sources[home / "plugins/agentops.js"] = bundled / plugin
    return {target: source.read_text("utf-8") for target, source in sorted(sources.items())}


def _digest(text: str) -> str:
    """Blind to the line endings that a checkout chose."""
    return blake3(text.replace("\r\n", "\n").encode()).hexdigest(16)


def _read(file: Path) -> str | None:
    """Exactly what is in it, with its BOM and its line endings."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise AgentOpsError(f"{file} is over the limit of {MAX_BYTES >> 20} MiB")
        return file.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise AgentOpsError(f"{file} is not UTF-8 text; save it as UTF-8") from error


def _delete(file: Path, tops: tuple[Path, Path]) -> None:
    """The folders that this leaves empty go too."""
    file.unlink()
    with contextlib.suppress(OSError):
        for folder in file.parents:
            if any(map(folder.is_relative_to, tops)):
                folder.rmdir()


def _write(file: Path, text: str) -> None:
    # Settings are often links into a folder of dotfiles, and a running agent may read them at any moment.
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(text.encode())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
