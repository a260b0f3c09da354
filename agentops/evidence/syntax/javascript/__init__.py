"""JavaScript and TypeScript, with or without JSX."""

from agentops.evidence.syntax.javascript.probes import JavaScriptProbes
from agentops.evidence.syntax.javascript.tests import JavaScriptTests
from agentops.evidence.syntax.javascript.typescript import TypeScript
from agentops.evidence.syntax.source import Source
from agentops.evidence.syntax.text import suffix_of


class JavaScript(JavaScriptProbes, JavaScriptTests):
    pass


def read(path: str, content: bytes) -> Source:
    suffix = suffix_of(path, content)
    if "ts" not in suffix:
        import tree_sitter_javascript

        return JavaScript(path, content, tree_sitter_javascript.language())
    import tree_sitter_typescript as grammars

    return TypeScript(path, content, grammars.language_tsx() if suffix == ".tsx" else grammars.language_typescript())
