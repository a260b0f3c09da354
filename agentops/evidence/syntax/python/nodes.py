"""Small questions about the nodes of Python's grammar."""

from tree_sitter import Node

from agentops.evidence.syntax.nodes import children, field, fields, has_child, kind, text, walk
from agentops.evidence.syntax.source import Import

IMPORTS = {"import_statement", "import_from_statement", "future_import_statement"}
STRINGS = {"string", "concatenated_string"}
SCOPES = {"function_definition", "lambda", "class_definition"}


def holds_statements(node: Node) -> bool:
    is_compound = node.type.endswith(("_clause", "_definition")) or has_child(node, ":")
    return node.type in ("module", "block") or is_compound


def definition_in(statement: Node) -> Node:
    """The def, class or assignment that a statement consists of."""
    if statement.type == "expression_statement":
        return children(statement)[0]
    return field(statement, "definition") or statement


def bases_of(definition: Node) -> list[Node]:
    return children(field(definition, "superclasses"))


def last_name(node: Node) -> bytes:
    return text(node).rpartition(b".")[2]


def decorator_nodes(definition: Node) -> list[Node]:
    parent = definition.parent
    return children(parent)[:-1] if kind(parent) == "decorated_definition" else []


def decorators_of(definition: Node) -> list[Node]:
    """The decorators without their arguments."""
    expressions = [children(decorator)[0] for decorator in decorator_nodes(definition)]
    return [field(expression, "function") or expression for expression in expressions]


def does_nothing(statement: Node) -> bool:
    if statement.type != "expression_statement":
        return statement.type == "pass_statement"
    value = children(statement)[0]
    if len(children(statement)) > 1:
        return False
    if value.type in STRINGS:
        return not any(node.type == "interpolation" for node in walk(value))
    return value.type == "ellipsis"


def code_in(function: Node) -> list[Node]:
    return [statement for statement in children(field(function, "body")) if not does_nothing(statement)]


def imports_of(statement: Node) -> list[Import]:
    """The origin is "module" or "module:name"."""
    module = b"__future__" if statement.type == "future_import_statement" else text(field(statement, "module_name"))
    entries = []
    for node in fields(statement, "name"):
        name = text(field(node, "name") or node)
        entries.append(Import(text(field(node, "alias")) or name, module + b":" + name if module else name))
    return entries
