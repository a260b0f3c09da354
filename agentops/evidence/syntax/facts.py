"""The facts that are read from source files."""

import re
from typing import Literal

from msgspec import Struct

How = Literal["early return", "wrong value", "old value", "no value", "panic", "whole file"]
Reach = Literal["none", "file", "suite"]

_ASSERTION = re.compile(rb"assert|expect|raises\Z|warns\Z|should\Z|Fatal|Errorf?\Z|Fail")
_NAME = re.compile(rb"[A-Za-z_]\w*")


class Probe(Struct):
    """One way to break a file. The control has the same shape, but behaves like the original."""

    how: How
    broken: bytes
    control: bytes
    needs_mark: bool = False  # the probe applies only if running it creates the mark file


class Stub(Struct):
    """A new definition that does nothing which could be broken."""

    code: bytes
    is_plain: bool  # it stands at the top of its file, with no decorator
    is_type: bool = False
    option: str = ""  # the name of a new parameter that the function never reads


class Target(Struct):
    """A changed function or constant, or with the name "" the code outside functions."""

    name: str
    probes: list[Probe]  # empty if no way to break it would compile
    stub: Stub | None = None


class Constant(Struct):
    """A named value outside functions that is new or changed."""

    name: str
    probe: Probe
    is_new: bool
    is_scalar: bool  # a number or a boolean, before and after


class DeclaredTest(Struct):
    name: str
    body: str  # a digest that leaves out the name and all that is inert
    asserts: bool
    is_dynamic: bool = False
    pattern: str = ""  # a regular expression for the names of its results, where these are not just `name`
    tokens: frozenset[bytes] = frozenset()

    def was_emptied(self, before: "DeclaredTest") -> bool:
        """It checks nothing any more, or has lost its assertions and gained nothing in their place."""
        if before.asserts and not self.asserts:
            return True
        lost_them = any(map(_ASSERTION.match, before.tokens)) and not any(map(_ASSERTION.match, self.tokens))
        gained = {token for token in self.tokens - before.tokens if _NAME.fullmatch(token)}
        return lost_them and gained <= {b"pass"}

    def matches(self, result_name: str) -> bool:
        if result_name == self.name:
            return True
        return bool(self.pattern) and re.fullmatch(self.pattern, result_name, re.DOTALL) is not None
