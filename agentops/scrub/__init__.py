"""Makes free text safe: secrets out before it is stored, control characters out before it is shown."""

import os
import re

REDACTED = "[redacted]"

# Control characters, line separators, direction overrides, surrogates and Unicode's non-characters.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"


def scrub(text: str) -> str:
    """Replace whatever looks like a credential, in time that grows in step with the text.

    The value of a secret environment variable becomes `$NAME`. A token of a known shape, a password in a URL and a
    value that is given to a name such as `password`, in code or in a sentence, become `[redacted]`.
    """
    if "\x1b" in text:
        # A colour code can split a secret in two. Text without a secret keeps its colours.
        plain = uncoloured(text)
        clean = _scrub_plain(plain)
        if clean != plain:
            return clean
    return _scrub_plain(text)


def _scrub_plain(text: str) -> str:
    # Most hooks store nothing, and need not compile the patterns.
    from agentops.scrub import named, prose, shapes

    text = named.clear_environment(text, os.environ)
    if text.isalnum() and text.islower():
        return text
    return prose.clear(named.clear_assignments(shapes.clear(text)))


def has_cue(text: str, cues: tuple[str, ...]) -> bool:
    """Looking for a few lower-case words is far quicker than compiling a pattern and searching with it."""
    lower = text.casefold()
    return any(cue in lower for cue in cues)


def uncoloured(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey. Newlines and tabs stay."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text on a single line, cut to `limit` characters."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"
