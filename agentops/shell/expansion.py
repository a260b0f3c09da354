"""Expands the words of a script, as far as that is possible without running it."""

import re

from tree_sitter import Node

from agentops.shell.call import MAX_NESTING, UNKNOWN, Variables
from agentops.shell.syntax import text_of

_MAX_VALUE = 10_000
# What the substitutions that scripts use to find a folder would print.
_PRINTED = {
    r"mktemp\b": "/dev/null/temporary",
    r"git rev-parse --(?:absolute-git|git|git-common)-dir": f"{UNKNOWN}/.git",
    r"git rev-parse --git-path hooks[)`]": f"{UNKNOWN}/.git/hooks",
}


class Expansion:
    """Expands words with these variables, in this folder."""

    def __init__(self, variables: Variables, folder: str, depth: int = 0) -> None:
        self._variables = variables
        self._folder = folder
        self._depth = depth

    def words(self, nodes: list[Node]) -> list[str]:
        """The shell splits an expansion that is not quoted, and gives each member of a list its own word."""
        found = []
        for node in nodes:
            if re.match(r"""`|\$(?!')|"\$(@|\{\w+\[@]})"\Z""", text_of(node)):
                found += self.word(node).split()
            else:
                found.append(self.word(node))
        return found

    def word(self, node: Node) -> str:
        text = text_of(node)
        if node.type in ("word", "number", "variable_name"):
            return re.sub(r"(?s)\\(.)", r"\1", text) if "\\" in text else text
        if node.type in ("raw_string", "ansi_c_string"):
            return text.removeprefix("$")[1:-1]
        if text in ("$PWD", "${PWD}", "$(pwd)", "`pwd`"):
            return self._folder
        if node.type in ("simple_expansion", "expansion"):
            name, _, default = text.strip("${}").removesuffix("[@]").partition(":-")
            return self._variables.get(name, default or UNKNOWN) or default
        if self._depth >= MAX_NESTING:
            return UNKNOWN
        inner = Expansion(self._variables, self._folder, self._depth + 1)
        if node.type == "command_substitution":
            return inner._substituted(node)
        if node.type == "array":
            return " ".join(map(inner.word, node.named_children))
        if node.type in ("command_name", "concatenation"):
            return "".join(map(inner.word, node.children))
        return inner._quoted(node) if node.type == "string" else UNKNOWN

    def assignment(self, node: Node) -> Variables:
        name = text_of(node.child_by_field_name("name"))
        given = node.child_by_field_name("value")
        value = self.word(given) if given else ""
        if any(child.type == "+=" for child in node.children):
            separator = " " if given and given.type == "array" else ""
            value = (self._variables.get(name, UNKNOWN) or "") + separator + value
        return {name: value[:_MAX_VALUE]}

    def printed(self, command: Node) -> str | None:
        """What the command prints, if it is an `echo` or a `printf`."""
        program = text_of(command.child_by_field_name("name"))
        if program not in ("echo", "printf"):
            return None
        arguments = self.words(command.children_by_field_name("argument"))
        text = _echoed(arguments) if program == "echo" else _formatted(arguments)
        return text.replace("\\n", "\n").replace("\\0", "\n")

    def _substituted(self, substitution: Node) -> str:
        if substitution.named_child_count == 1 and (printed := self.printed(substitution.named_children[0])):
            return printed.rstrip("\n")
        text = text_of(substitution)
        if named := re.fullmatch(r"(?:\$\(|`)(?:which|command -v) ([\w./-]+)[)`]", text):
            return named[1]
        for start, folder in _PRINTED.items():
            if re.match(rf"\W+{start}", text):
                return folder
        return UNKNOWN

    def _quoted(self, node: Node) -> str:
        """Newlines lie between the children, so the text is cut around the expansions."""
        source, at, parts = node.text or b"", 1, []
        for child in node.named_children:
            if child.type != "string_content":
                parts += [_unescaped(source[at : child.start_byte - node.start_byte]), self.word(child)]
                at = child.end_byte - node.start_byte
        return "".join([*parts, _unescaped(source[at:-1])])


def _echoed(arguments: list[str]) -> str:
    has_options = arguments and re.fullmatch(r"-[neE]+", arguments[0])
    return " ".join(arguments[1:] if has_options else arguments)


def _formatted(arguments: list[str]) -> str:
    """`printf` uses its format again until no value is left."""
    if arguments[:1] == ["--"]:
        arguments = arguments[1:]
    form, *values = arguments or [""]
    *befores, end = re.split(r"%[-\d.]*[a-z]", form[:_MAX_VALUE])
    if not befores or not values:
        return "".join([*befores, end])
    text = ""
    for start in range(0, len(values), len(befores)):
        given = values[start : start + len(befores)]
        text += "".join(before + value for before, value in zip(befores, given, strict=False)) + end
        if len(text) > _MAX_VALUE:
            return text + UNKNOWN
    return text


def _unescaped(quoted: bytes) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", quoted.decode(errors="replace"))
