"""What an edit of code amounts to: whether it is inert, and what to break to see if tests notice."""

import re
from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING

from agentops.evidence.syntax.facts import Constant, Stub, Target
from agentops.evidence.syntax.languages import holds_only_types, is_code, parse
from agentops.evidence.syntax.moves import Moves
from agentops.evidence.syntax.text import digest, filled_lines, normalized, whole_file_probe

if TYPE_CHECKING:
    from agentops.evidence.syntax.source import Function, Source

# Each probe is a copy of the file. Past this size times the number of changed functions, every nth one is taken.
MAX_PROBED_BYTES = 40_000_000
# A body of one such line has no effect that a test would look at.
_LOGS_OR_SLEEPS = re.compile(
    rb"""(?x) \{? \s* (?:(?:return|await)\s)* (?: (?:time|asyncio)\.sleep | (?:self\.|this\.)?_?log(?:ger|ging)?\.\w+
        | console\.debug | new\sPromise(?=.*setTimeout) ) \([^\n]*\) ;? \s* \}? """
)
_FOR_DEBUGGING = ("__repr__", "__rich_repr__")

# The program's own version. A name such as MIN_TLS_VERSION is behaviour.
VERSION = re.compile(
    rb"""^(?P<declaration> [ \t]* (?:(?:export|pub|pub\(crate\)|public|const|let|var|static|final|readonly|String)[ ])*
           (?:(?:module\.)?exports\.|__version__[ ]=[ ])?
           _{0,2} (?:(?:app|cli|lib|library|package|pkg|sdk|release)_?)? version (?:_info|_tuple|_?string)? _{0,2}
           (?:(?::[ ]?|[ ])[\w&'. ]{1,30})? [ \t]*[=:][ \t]* )
        (?: (["'`]) v?\d+\.\d[\w.+-]* \2 | \(\d+(?:,[ ]?\d+){1,3}\) )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def fingerprint(path: str, content: bytes) -> str:
    """Equal for contents that differ only inertly."""
    if holds_only_types(path):
        return digest([])
    source = parse(path, content)
    return source.fingerprint if source else digest(filled_lines(content))


def is_inert(path: str, before: bytes | None, after: bytes | None) -> bool:
    if before is None or after is None:
        content = before or after or b""
        # An empty file that is not code may well be a marker, which acts by being there.
        return is_code(path, content) and fingerprint(path, content) == digest([])
    return before == after or fingerprint(path, before) == fingerprint(path, after)


def only_versions_differ(path: str, before: bytes | None, after: bytes | None) -> bool:
    if before is None or after is None or not VERSION.search(normalized(after)):
        return False
    if not is_code(path, after) or is_inert(path, before, after):
        return False
    old, new = parse(path, before), parse(path, after)
    if old and new and _function_digests(old) != _function_digests(new):
        return False
    before, after = (VERSION.sub(rb'\g<declaration>"0"', normalized(content)) for content in (before, after))
    return is_inert(path, before, after)


def targets(path: str, before: bytes | None, after: bytes, mark_file: str, moves: Moves | None = None) -> list[Target]:
    """The changed functions with their probes, or else one target for the whole file if other code changed.

    What the change only renames or `moves` has not changed.
    """
    if moves:
        before = moves.earlier_content(path, before)
    if not is_code(path, after) or is_inert(path, before, after):
        return []
    whole_file = [Target("", [whole_file_probe(path, after)])]
    old, new = parse(path, before or b""), parse(path, after)
    if not old or not new:
        return whole_file

    from agentops.evidence.syntax import compare, options  # they load tree-sitter

    moved = moves.functions if moves else set()
    changed = [
        function for function in compare.changed_functions(old, new) if new.function_digest(function) not in moved
    ]
    step = 1 + len(changed) * len(after) // MAX_PROBED_BYTES
    found = [target for function in changed[::step] if (target := _target(old, new, function, mark_file))]
    found += compare.empty_types(old, new)
    found += [target for function in changed[::step] for target in options.ignored_options(old, new, function)]
    if any(target.probes for target in found):
        return found
    cannot_be_broken = any(not target.stub for target in found)
    rewired = not moves and compare.imports_from_elsewhere(old, new)
    stubs = [target for target in found if target.stub]
    return stubs + whole_file if cannot_be_broken or rewired or compare.outside_changed(old, new) else stubs


def constants(path: str, before: bytes | None, after: bytes) -> list[Constant]:
    old, new = parse(path, before or b""), parse(path, after)
    if not old or not new:
        return []
    from agentops.evidence.syntax.named_values import changed_constants  # it loads tree-sitter

    return list(islice(changed_constants(old, new), 1 + MAX_PROBED_BYTES // (1 + len(after))))


def names_in_changed_functions(path: str, before: bytes | None, after: bytes) -> set[bytes]:
    old, new = parse(path, before or b""), parse(path, after)
    if not old or not new:
        return set(re.findall(rb"\w+", after))
    from agentops.evidence.syntax import compare

    return {token for function in compare.changed_functions(old, new) for token in new.tokens(function.extent)}


def _target(old: "Source", new: "Source", function: "Function", mark_file: str) -> Target | None:
    from agentops.evidence.syntax import compare

    own_name = function.name.rpartition(".")[2]
    if own_name in _FOR_DEBUGGING:
        return None
    is_new = all(other.name != function.name for other in old.functions)
    if is_new and _LOGS_OR_SLEEPS.fullmatch(function.body.text or b""):
        return Target(function.name, [], _stub(new, function))
    if not new.is_empty(function):
        probes = [new.early_return(function)]
        if own_name != "main":  # Its result is an exit code, and tests of what it prints rarely look at that.
            probes.append(new.wrong_value(function, mark_file))
        return Target(function.name, [probe for probe in probes if probe])
    if probe := compare.old_body_probe(old, new, function):
        return Target(function.name, [probe])
    if is_new and not new.is_abstract(function):
        return Target(function.name, [], _stub(new, function))
    return None


def _stub(source: "Source", function: "Function") -> Stub:
    code = source.code_of(function)
    is_at_the_top = function.extent[-1].parent == source.root
    return Stub(code, is_plain=is_at_the_top and not code.startswith((b"@", b"#[")))


def _function_digests(source: "Source") -> Counter[str]:
    return Counter(source.function_digest(function) for function in source.functions)
