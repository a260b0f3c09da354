"""Copies an environment, and makes the copy refer to the workspace where the original refers to the work tree."""

import os
import re
import shlex
import shutil
import stat
from urllib.parse import quote

from agentops.evidence.workspaces import files

# Scripts, the files that make an install editable, and pnpm's notes of where it installed.
_HOLDS_PATHS = re.compile(
    r"/(bin|\.bin|site-packages)/[^/]+$|/direct_url\.json$|/node_modules/\.(modules\.yaml|pnpm-workspace-state[^/]*)$"
)
_MAX_REWRITTEN_BYTES = 1 << 20
_MAX_SHEBANG = 127


class Relocation:
    """Replaces old folders by new ones, in paths and in text."""

    def __init__(self, moves: dict[str, str]) -> None:
        self.moves = moves
        urls = {f"file://{quote(os.fsencode(old))}": f"file://{quote(os.fsencode(new))}" for old, new in moves.items()}
        self._spellings = moves | urls
        longest_first = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        # /app is no part of /srv/app or /app-old.
        self._pattern = re.compile(rf"(?<![\w.~-])({longest_first})(?![\w.+@~-])")

    def apply(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._spellings[found[1]], text)


def mirror(source: str, wanted: files.Listing, target: str, relocation: Relocation, trusted_until: int) -> None:
    """Bring a copy up to date. Its files that were written after `trusted_until` are copied again."""
    present = files.listing(target)
    for name, found in present.items():
        if name not in wanted or stat.S_IFMT(found.st_mode) != stat.S_IFMT(wanted[name].st_mode):
            files.remove(target + name)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    for name, original in wanted.items():
        old, new = source + name, target + name
        if stat.S_ISDIR(original.st_mode):
            os.makedirs(new, exist_ok=True)
        elif stat.S_ISLNK(original.st_mode):
            _copy_link(old, new, source, relocation)
        elif stat.S_ISREG(original.st_mode) and not _is_current(present.get(name), original, trusted_until):
            if name in present:
                files.remove(new)
            _copy_file(old, new, original, relocation)


def _is_current(copy: os.stat_result | None, original: os.stat_result, trusted_until: int) -> bool:
    if copy is None or max(copy.st_ctime_ns, original.st_ctime_ns) > trusted_until:
        return False
    return (copy.st_size, copy.st_mtime_ns, copy.st_mode) == (original.st_size, original.st_mtime_ns, original.st_mode)


def _copy_link(old: str, new: str, source: str, relocation: Relocation) -> None:
    link = os.readlink(old)
    destination = os.path.normpath(os.path.join(os.path.dirname(old), link))
    is_interpreter = re.search(r"/bin/python[\d.]*$", old) and os.path.isabs(link)
    if not is_interpreter and (os.path.isabs(link) or not files.is_within(destination, source)):
        link = relocation.apply(destination)
    if not os.path.islink(new) or os.readlink(new) != link:
        files.remove(new)
        os.symlink(link, new)


def _copy_file(old: str, new: str, original: os.stat_result, relocation: Relocation) -> None:
    if original.st_size <= _MAX_REWRITTEN_BYTES and _HOLDS_PATHS.search(new):
        text = os.fsdecode(files.read(old))
        if "\0" not in text and relocation.apply(text) != text:
            files.write(new, os.fsencode(_startable(relocation.apply(text))), original.st_mode)
            return
    # shutil.copy2 asks for the same facts several times, which doubles the time for a folder of small files.
    with open(old, "rb", buffering=0) as source, open(new, "xb") as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.chmod(copy.fileno(), stat.S_IMODE(original.st_mode))
        os.utime(copy.fileno(), ns=(original.st_atime_ns, original.st_mtime_ns))


def _startable(script: str) -> str:
    """The system cannot start an interpreter whose path is long or has a space. This is both sh and Python."""
    found = re.match(r"#!(/.*/python[\d.]*)\n", script)
    if not found or (" " not in found[1] and len(found[0]) <= _MAX_SHEBANG):
        return script
    return f"#!/bin/sh\n'''exec' {shlex.quote(found[1])} \"$0\" \"$@\"\n' '''\n{script[found.end() :]}"
