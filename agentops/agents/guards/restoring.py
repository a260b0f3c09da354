"""Git commands that put another commit's version in place of a file that controls the gate."""

import os
from collections.abc import Iterator

from agentops import shell
from agentops.agents.adoption import adopted_root
from agentops.agents.guards import files
from agentops.agents.guards.git_line import GitLine, means


def denial(git: GitLine, call: shell.Call) -> str | None:
    """Going back to HEAD's version, or to a trunk's, is always allowed."""
    root = adopted_root(git.folder)
    if root is None:
        return None
    for source, paths in _restored(git, call):
        for file in _differing(git.folder, root, source, paths):
            path = os.path.join(root, file)
            if not files.controls_the_gate(path):
                continue
            reason = files.restoring(path, _git(root, "cat-file", "blob", f"{source}:{file}"))
            if reason and not _is_a_trunks_version(root, file, source):
                return reason
    return None


def _restored(git: GitLine, call: shell.Call) -> Iterator[tuple[str, list[str]]]:
    """Each commit that files are taken from, with the pathspecs of those files."""
    if git.command == "restore":
        yield from ((value, git.operands) for name, value in git.options if name == "-s" or means(name, "--source"))
    elif git.command in ("checkout", "reset") and len(git.operands) > 1:
        source, *paths = git.operands
        # In `git checkout -- A B`, all are paths.
        if "--" not in git.arguments[: git.arguments.index(source)]:
            yield source, paths
    elif git.command in ("show", "cat-file") and git.operands and ":" in git.operands[-1]:
        source, _, file = git.operands[-1].partition(":")
        yield source, [each for each in call.writes if os.path.basename(each) == os.path.basename(file)]


def _differing(folder: str, root: str, source: str, paths: list[str]) -> list[str]:
    """The files among `paths` that are not the same in `source` as in HEAD, from the root."""
    if not paths or source.startswith("-"):
        return []
    if shell.UNKNOWN in source:
        return [os.path.relpath(os.path.realpath(shell.moved(folder, path)), root) for path in paths]
    options = ("--name-only", "--no-renames", "--no-relative", "-z")
    return _git(folder, "diff", *options, source, "HEAD", "--", *paths).split("\0")[:-1]


def _is_a_trunks_version(root: str, file: str, source: str) -> bool:
    from agentops.git.repo import Repo
    from agentops.state.trunk_tips import trunk_tips

    tips = trunk_tips(Repo.open(root))
    wanted, *on_trunks = (_git(root, "rev-parse", "-q", "--verify", f"{each}:{file}") for each in (source, *tips))
    return bool(wanted) and wanted in on_trunks


def _git(folder: str, *arguments: str) -> str:
    """Empty if git fails."""
    from agentops.process import plain

    return plain.capture(["git", "-C", folder, *arguments]).stdout.decode(errors="replace")
