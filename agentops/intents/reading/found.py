"""A criterion of a plan, and how it takes in the words and the checks of its blocks."""

import dataclasses
import re
from typing import Literal

from agentops.intents.reading import wording
from agentops.intents.reading.outline import Node, Path

Kind = Literal["task", "scenario", "requirement", "acceptance", "check", "plain"]

_SHELLS = ("sh", "bash", "shell", "check")
_QUOTED_CODE_CHARACTERS = 400
_CHECK = re.compile(
    r"(?i)(?:^|[ (])[*_]*check[*_]*:[*_]*[ \t]*(?P<ticks>`++)(?P<command>(?:(?!(?P=ticks)).)+)(?P=ticks)\)?\.?$"
)
_BARE_CHECK = re.compile(r"check:[ \t]*(?P<command>[^`\s].*)", re.IGNORECASE)


@dataclasses.dataclass
class Found:
    """`path` leads from the top of the plan to its first block, and `blocks` are all that it took in, in order."""

    kind: Kind
    path: Path
    line: int
    words: list[str] = dataclasses.field(default_factory=list)
    checks: list[str] = dataclasses.field(default_factory=list)
    blocks: dict[Node, None] = dataclasses.field(default_factory=dict)

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.words).split())

    @property
    def ticked(self) -> bool | None:
        return self.path[-1].ticked


class Collector:
    """Without `with_checks`, no text is taken for a command."""

    def __init__(self, *, with_checks: bool, is_checklist: bool) -> None:
        self.with_checks = with_checks
        self.is_checklist = is_checklist

    def whole(self, kind: Kind, path: Path) -> Found:
        """A block with all that lies below it, less the tasks and requirements that count by themselves."""
        found = Found(kind, path, path[-1].line)
        self.absorb(found, path)
        return found

    def absorb(self, found: Found, path: Path) -> None:
        block, runs_bare = path[-1], self.runs_bare_commands(path)
        found.blocks[block] = None
        if block.kind != "code":
            lines = block.text.split("\n")
            if block.kind == "item" and found.words and not self.command_in(block, runs_bare):
                found.words.append("-")
            for line in lines:
                self.add_line(found, line.strip(), runs_bare)
        elif command := self.command_in(block, runs_bare):
            found.checks.append(command)
        elif len(block.text) <= _QUOTED_CODE_CHARACTERS:
            found.words.append(f"`{block.text}`")
        else:
            del found.blocks[block]
        for child in block.children:
            has_own_id = block.kind == "item" and found.kind == "requirement" and wording.id_of(child.text)
            if not has_own_id and not (block.has_box and child.holds_box):
                self.absorb(found, (*path, child))

    def add_line(self, found: Found, line: str, runs_bare: bool) -> None:
        check = self._check_in(line, runs_bare)
        found.words.append(line[: check.start()] if check else line)
        if check:
            found.checks.append(check["command"].strip())

    def _check_in(self, line: str, runs_bare: bool) -> re.Match[str] | None:
        if not self.with_checks:
            return None
        return _CHECK.search(line) or (_BARE_CHECK.fullmatch(line) if runs_bare else None)

    def command_in(self, block: Node, runs_bare: bool) -> str | None:
        """The check, if the block is nothing else."""
        if block.kind == "code":
            is_check = block.language == "check" or (runs_bare and block.language in _SHELLS)
            return block.text if is_check and self.with_checks else None
        check = self._check_in(block.text, runs_bare)
        return check["command"] if check and not check.start() else None

    def runs_bare_commands(self, path: Path) -> bool:
        """Whether a shell block or a bare `Check:` here is meant to be run. In other tools' plans it is an example."""
        sections = [node for node in path if node.is_section]
        if any(wording.number_of(node.text) and not wording.role_of(node.text) for node in sections):
            return False
        if any(wording.role_of(node.text) == "acceptance" or wording.opens_scenario(node.text) for node in sections):
            return True
        return len(sections) <= 2 and not self.is_checklist and path[-1].kind != "code"


def starts_with_check(text: str) -> bool:
    return bool(_CHECK.match(text) or _BARE_CHECK.fullmatch(text))


def has_check(line: str) -> bool:
    return bool(_CHECK.search(line) or _BARE_CHECK.fullmatch(line))
