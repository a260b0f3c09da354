"""What a change breaks that no probe can show: imports of what it deletes, and data that no longer parses."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress

from agentops import paths
from agentops.events.evidence import ProbeRun
from agentops.events.intent import Kind
from agentops.evidence import file_names
from agentops.evidence.changed_files import ChangedFile, ChangedFiles, Role
from agentops.evidence.syntax import references
from agentops.git import changes, contents

_PARSERS: dict[str, tuple[str, Callable[[str], object]]] = {
    ".json": ("JSON", json.loads),
    ".toml": ("TOML", tomllib.loads),
}
# Many programs allow comments in JSON, or fill in a template before they parse it.
_DIALECT = re.compile(rb"(?m)(^|\s)(//|/\*)|\{\{|\{%|<%")
_PROGRAM = re.compile(rb"""(?m)\A#!|^if __name__ == ["']__main__|^if \(require\.main ===? module|^(func|fn) main\(""")
_SPEAKS_OF_DELETING = re.compile(r"(?i)\b(remov|delet|drop|replac|retir|migrat|merg|rewrit|dead|unused|obsolete)")


def find(files: ChangedFiles, kind: Kind, words: list[str]) -> list[ProbeRun]:
    """Each is stored as a probe that no test noticed, since the suite has passed. `words` are those of the intent."""
    found = [*_unreadable_data(files), *_dangling_references(files)]
    if kind != "chore":  # Chores swap scripts all the time.
        found += _deleted_programs(files, "\n".join(words))
    return found


def _unreadable_data(files: ChangedFiles) -> Iterator[ProbeRun]:
    for file in files.having(Role.DATA):
        suffix = posixpath.splitext(file.path)[1].lower()
        if file.exempt or file.before is None or file.after is None or suffix not in _PARSERS:
            continue
        name, parse = _PARSERS[suffix]
        if not _DIALECT.search(file.after) and not _parses(parse, file.after) and _parses(parse, file.before):
            yield ProbeRun(file.path, "", f"it is no longer valid {name}")


def _parses(parse: Callable[[str], object], content: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        parse(content.decode("utf-8-sig"))
        return True
    return False


def _dangling_references(files: ChangedFiles) -> Iterator[ProbeRun]:
    edited = [file for file in files.having(Role.CODE) if not file.exempt]
    losses = [loss for file in edited if (loss := references.loss(file.path, file.before, file.after))]
    if not losses:
        return
    in_tree = changes.states(files.repo, files.tree)
    losses = references.not_replaced(losses, in_tree)
    mentioning = _files_that_mention(files, {word for loss in losses for word in loss.words})
    users = [path for path in mentioning if references.may_refer(path) and _is_part_of_the_product(files, path)]
    held = contents.of_states(files.repo, [in_tree[path] for path in users])
    for path in users:
        if missing := references.first_missing(path, held[in_tree[path]], losses):
            yield ProbeRun(path, "", f"it still uses {missing}, which the change deletes")


def _files_that_mention(files: ChangedFiles, words: set[str]) -> list[str]:
    if not words:
        return []
    patterns = b"".join(paths.raw(word) + b"\n" for word in words)
    options = ("-lzFI", "--full-name", "--no-recurse-submodules", "-f", "-")
    found = files.repo.attempt("grep", *options, files.tree, stdin=patterns).stdout
    return [paths.spell(entry.partition(b":")[2]) for entry in found.split(b"\0") if entry]


def _is_part_of_the_product(files: ChangedFiles, path: str) -> bool:
    """Examples may lag behind, and fixtures may be broken on purpose."""
    return not files.is_among_tests(path) and not file_names.is_beside_the_product(path)


def _deleted_programs(files: ChangedFiles, words: str) -> Iterator[ProbeRun]:
    """Nothing has to import a program, so that nothing does is no sign that it was dead."""
    code = files.having(Role.CODE)
    if _SPEAKS_OF_DELETING.search(words) or any(file.before is None and _is_program(file.after) for file in code):
        return
    deleted = [file for file in code if file.after is None and not file.exempt]
    for file in deleted:
        if _is_program(file.before) and not _is_explained(file, files, words):
            yield ProbeRun(file.path, "", "it is a program, and the intent does not say that it is deleted")


def _is_program(content: bytes | None) -> bool:
    return bool(content and _PROGRAM.search(content))


def _is_explained(deleted: ChangedFile, files: ChangedFiles, words: str) -> bool:
    """The intent names it, or the change also edits a file that named it."""
    stem = posixpath.splitext(posixpath.basename(deleted.path))[0]
    name = re.compile(rb"(?i)\b%b\b" % re.escape(paths.raw(stem)))
    others = [file.before for file in files.all if file is not deleted and file.before and file.after]
    return any(name.search(text) for text in [words.encode(errors="replace"), *others])
