"""Rust. The tests inside a source file are kept apart from its code."""

import tree_sitter_rust

from agentops.evidence.syntax.rust.probes import RustProbes
from agentops.evidence.syntax.rust.tests import RustTests
from agentops.evidence.syntax.source import Source


class Rust(RustProbes, RustTests):
    pass


def read(path: str, content: bytes) -> Source:
    return Rust(path, content, tree_sitter_rust.language())
