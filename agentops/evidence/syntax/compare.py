"""Two versions of a parsed file, side by side."""

import re

from agentops.evidence.syntax.facts import Probe, Stub, Target
from agentops.evidence.syntax.nodes import text
from agentops.evidence.syntax.rewriting import Edit
from agentops.evidence.syntax.source import Function, Source, imported_names
from agentops.evidence.syntax.text import digest

_DECLARES_A_TYPE = re.compile(rb"((export|default|pub)\s+)*(class|struct|type\s+\w+\s+struct)\b")


def changed_functions(old: Source, new: Source) -> list[Function]:
    """The functions that are new or differ. One that only moved is the same, unless it passed a namesake."""
    earlier: dict[str, list[Function]] = {}
    for function in old.functions:
        earlier.setdefault(function.name, []).append(function)

    def is_same(then: Function, now: Function) -> bool:
        # Most functions of a changed file are untouched, and their text is far quicker to compare.
        return old.code_of(then) == new.code_of(now) or old.function_digest(then) == new.function_digest(now)

    changed = []
    for function in new.functions:
        remaining = earlier.get(function.name, [])
        position = next((at for at, namesake in enumerate(remaining) if is_same(namesake, function)), None)
        if position is None:
            changed.append(function)
        else:
            del remaining[: position + 1]
    return changed


def old_body_probe(old: Source, new: Source, function: Function) -> Probe | None:
    """A function that was emptied cannot be broken further, so a test must notice that it does its old work again."""
    namesakes = [other for other in old.functions if other.name == function.name]
    if len(namesakes) != 1 or old.is_empty(namesakes[0]) or new.is_abstract(function):
        return None
    earlier = Edit(function.node.start_byte, function.node.end_byte, text(namesakes[0].node))
    return new.replacement("wrong value", earlier)


def empty_types(old: Source, new: Source) -> list[Target]:
    """The new classes and structs with no base and no member."""
    found = []
    for node in new.root.named_children:
        names = new.defined_names(node)
        if len(names) != 1 or names[0] in old.top_level_names or not _DECLARES_A_TYPE.match(text(node)):
            continue
        words = {token for token in new.tokens([node]) if re.match(rb"\w", token)}
        if words <= {*names, b"class", b"type", b"struct", b"export", b"default", b"pub", b"object"}:
            stub = Stub(text(node), is_plain=True, is_type=True)
            found.append(Target(names[0].decode(errors="replace"), [], stub))
    return found


def imports_from_elsewhere(old: Source, new: Source) -> bool:
    """Whether a name that the file had is now imported from another place."""
    before = _origins(old)
    had = (before.keys() | old.top_level_names) - {b"", b"__all__"}
    return any(name in had and before.get(name) != origin for name, origin in _origins(new).items())


def _origins(source: Source) -> dict[bytes, bytes]:
    """Where each imported name comes from."""
    found: dict[bytes, bytes] = {}
    for part in source.parts(source.root):
        if isinstance(part, bytes):
            found |= dict.fromkeys(imported_names(part), part)
        elif source.is_wiring(part) and b"require(" in text(part):
            found |= dict.fromkeys(source.defined_names(part), text(part).partition(b"require(")[2])
    return found


def outside_changed(old: Source, new: Source) -> bool:
    """Whether code outside functions changed, other than in its imports and exports or by deleting definitions."""
    before, after = _outside(old), _outside(new)
    still_defined = {name for _, names in after for name in names}
    position = 0
    for code, names in before:
        if position < len(after) and after[position][0] == code:
            position += 1
        elif not names or still_defined.intersection(names):
            return True
    return position < len(after)


def _outside(source: Source) -> list[tuple[str, list[bytes]]]:
    """A digest of each top-level statement without its functions, and the names that it defines."""
    statements = []
    for part in source.parts(source.root):
        if not isinstance(part, bytes) and not source.is_unprobed(part) and not source.is_wiring(part):
            tokens = list(source.tokens([part], source.function_ids))
            if tokens:
                statements.append((digest(tokens), source.defined_names(part)))
    return statements
