"""The policy's `setup` commands: how one runs, and which files decide what they install."""

import glob
import os
import re

from agentops.errors import AgentOpsError
from agentops.evidence.workspaces import files, ignored
from agentops.evidence.workspaces.tracked import TrackedFiles
from agentops.process import bounded
from agentops.process.progress import Progress
from agentops.scrub import one_line, scrub

_MANIFEST = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum|work)|Cargo\.toml|Gemfile|pom\.xml"
    r"|composer\.json|mix\.exs|Makefile|justfile|environment\.ya?ml|pnpm-workspace\.yaml|npm-shrinkwrap\.json"
    r"|\.npmrc|\.yarnrc[^/]*|\.python-version|\.tool-versions|(requirements|constraints)/[^/]+)$"
    r"|(requirements|constraints)[^/]*\.(txt|in)$|[.-]lock(b|\.json|\.yaml)?$|\.(gemspec|gradle|gradle\.kts|csproj|patch)$"
)
_INSTALLED = r"/(vendor|\.bundle|\.yarn(/[^/]+)?|\.pnp\.[\w.]+|_version\.py|[^/]+\.egg-info)$"


class SetupFailed(AgentOpsError):
    """One of the policy's `setup` commands failed in the workspace."""


def inputs(commands: tuple[str, ...], tracked: TrackedFiles) -> str:
    """A digest of the commands, the manifests, the lock files and the files that the commands name."""
    if not commands:
        return ""
    named = {os.path.normpath(word) for command in commands for word in re.findall(r"[\w./-]+", command)}
    read = [(path, content) for path, content in tracked.objects() if path in named or _MANIFEST.search(path)]
    return files.digest((commands, read))


def run(command: str, folder: str, env: dict[str, str], timeout: float, progress: Progress) -> None:
    shown = one_line(scrub(command), 60)
    ending = bounded.run(
        bounded.shell(command),
        cwd=folder,
        timeout=timeout,
        env=env,
        merge_output=True,
        on_tick=lambda seconds: progress.waiting(f"setup {shown}", seconds),
    )
    if ending.exit_code == 0:
        progress.note(f"setup {shown}: passed ({ending.seconds:.1f}s)")
        return
    outcome = "timed out" if ending.timed_out else "failed"
    output = ending.start_error or bounded.redacted(ending.stdout.decode(errors="replace"), folder)
    raise SetupFailed(f"setup `{shown}` {outcome}: {output[-200:]}")


def is_installed(path: str) -> bool:
    """Whether something that `setup` made follows from the manifests alone, as packages and a lock file do."""
    return ignored.holds_packages(path) or bool(re.search(_INSTALLED, path) or _MANIFEST.search(path))


def installed_copies(venv: str) -> set[tuple[str, int]]:
    """The packages that were copied into a venv from a folder, as by `pip install .`, and when."""
    notes = glob.glob(f"{glob.escape(venv)}/lib/*/site-packages/*.dist-info/direct_url.json")
    return {(note, os.stat(note).st_mtime_ns) for note in notes if re.search(rb'"dir_info": ?{}', files.read(note))}
