"""Python."""

import tree_sitter_python

from agentops.evidence.syntax.python.probes import PythonProbes
from agentops.evidence.syntax.python.tests import PythonTests
from agentops.evidence.syntax.source import Source


class Python(PythonProbes, PythonTests):
    pass


def read(path: str, content: bytes) -> Source:
    return Python(path, content, tree_sitter_python.language())
