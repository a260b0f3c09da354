"""File contents as plain text, and the probe that needs no grammar."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import PurePosixPath

from blake3 import blake3

from agentops.evidence.syntax.facts import Probe

SUFFIXES_BY_STYLE = {
    "python": "py pyi pyw pyx",
    "shell": "sh bash zsh ksh dash fish bats",
    "script": "rb rake pl pm",
    "php": "php",
    "markup": "vue svelte astro",
    "c": "js jsx mjs cjs ts tsx mts cts go rs c h cc cpp cxx hh hpp hxx m mm cu java kt kts scala groovy cs swift dart "
    "sol sql",
    "#": "ex exs r jl nim cr ps1 psm1 tcl awk coffee",
    "--": "lua hs elm adb ads",
    "//": "zig fs fsx gleam",
    ";": "clj cljs cljc el lisp scm rkt",
    "%": "erl hrl",
    "!": "f90 f95",
    "'": "vb",
    "REM": "bat cmd",
    "ml": "ml mli",
}
STYLES = {f".{suffix}": style for style, suffixes in SUFFIXES_BY_STYLE.items() for suffix in suffixes.split()}
INTERPRETERS = {
    rb"python|pypy|\buv\b": ".py",
    rb"\bnode\b": ".js",
    rb"\b(deno|bun|tsx|ts-node)\b": ".ts",
    rb"\b(ba|z|k|da|a|fi)?sh\b": ".sh",
    rb"ruby|perl": ".rb",
    rb"php": ".php",
    rb"": ".awk",  # any other interpreter takes `#` for a comment
}


def suffix_of(path: str, content: bytes) -> str:
    """The suffix that stands for the file's programming language, or "" if it is not code."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in STYLES:
        return suffix
    line = shebang(content.removeprefix(BOM_UTF8))
    if line:
        for interpreter, suffix in INTERPRETERS.items():
            if re.search(interpreter, line):
                return suffix
    return ""


def shebang(text: bytes) -> bytes:
    found = re.match(rb"#! ?/.*\n?", text)
    return found[0] if found else b""


def normalized(content: bytes) -> bytes:
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def saved_like(original: bytes, text: bytes) -> bytes:
    """Normalized text with the byte order mark and the line ends of the original."""
    if original.count(b"\r\n") * 2 > original.count(b"\n"):
        text = text.replace(b"\n", b"\r\n")
    return BOM_UTF8 + text if original.startswith(BOM_UTF8) else text


def digest(tokens: Iterable[bytes]) -> str:
    return blake3(b"".join([b"%d:%b" % (len(token), token) for token in tokens])).hexdigest(16)


def filled_lines(content: bytes) -> list[bytes]:
    if b"\0" in content:  # in a binary file every byte counts
        return [content]
    return [line.rstrip() for line in normalized(content).split(b"\n") if line.strip()]


def with_lost_lines(original: bytes, edited: bytes, comment: bytes) -> bytes:
    """The edited text, followed by comments that hold the lines which the edit changed, so that grep finds them."""
    kept = set(edited.split(b"\n"))
    lost = [comment + b" " + line + b"\n" for line in original.split(b"\n") if line not in kept]
    return edited + b"\n" + b"".join(lost) if lost else edited


def whole_file_probe(path: str, content: bytes) -> Probe:
    """The file does and defines nothing, but its text is still there."""
    suffix = suffix_of(path, content)
    style = STYLES[suffix]
    text = normalized(content).removesuffix(b"\n") + b"\n"
    head = _head(suffix, text)
    rest = text[len(head) :]
    if style == "shell":
        broken, control = head + b"exit 0\n" + rest, head + b"true 0\n" + rest
    else:
        disabled = _disabled(style, rest)
        broken, control = head + disabled, text + disabled
    if style == "php":  # after a closing tag, anything that is added would be printed
        control = text.replace(b"<?php", b"<?php /* __halt_compiler(); */", 1)
    return Probe("whole file", saved_like(content, broken), saved_like(content, control))


def _head(suffix: str, text: bytes) -> bytes:
    """The first lines, without which the file could not be loaded at all."""
    found = None
    if suffix == ".go":
        found = re.search(rb"^package \w+.*\n", text, re.MULTILINE)
    elif STYLES[suffix] == "python":
        found = re.match(rb"(#.*\n){1,2}", text)
    return text[: found.end()] if found else shebang(text)


def _disabled(style: str, text: bytes) -> bytes:
    # Block forms are preferred: they leave each line as it is, for a grep that is anchored.
    match style:
        case "python":
            return with_lost_lines(text, b"r'''\n" + text.replace(b"'", b"' ") + b"'''\n", b"#")
        case "c":
            inner = text.replace(b"*/", b"* /").replace(b"/*", b"/ *")
            return with_lost_lines(text, b"/*\n" + inner + b"*/\n", b"//")
        case "script":
            return b"__END__\n" + text
        case "php":
            return b"<?php __halt_compiler();\n" + text
        case "markup":
            return b"<!--\n" + text.replace(b"-->", b"-- >") + b"-->\n"
        case "ml":
            return b"(* {probe|\n" + text + b"|probe} *)\n"
    return b"".join(style.encode() + b" " + line for line in text.splitlines(keepends=True))
