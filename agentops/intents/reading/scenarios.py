"""Finds scenarios. One may be a line, a paragraph, a list of steps or a block of Gherkin."""

from agentops.intents.reading import wording
from agentops.intents.reading.found import Collector, Found, has_check, starts_with_check
from agentops.intents.reading.outline import Node, Path

# Bold keywords in another language show a whole scenario within its first steps.
_FIRST_STEPS = 10


def of_section(collector: Collector, path: Path) -> list[Found]:
    """A section whose heading is a scenario's title."""
    heading = path[-1]
    titled = Found("scenario", path, heading.line, [heading.text.strip("*_ ")], blocks={heading: None})
    blocks = []
    for child in heading.children:
        blocks += [child, *child.children] if child.is_section else [child]
    return _read(collector, path, blocks, _Scenario(titled, titled=True))


def among(collector: Collector, path: Path, blocks: list[Node]) -> list[Found]:
    return _read(collector, path, blocks, None)


class _Scenario:
    """One that is still being read. If it is `titled`, its first words are a heading's."""

    def __init__(self, found: Found, *, titled: bool = False) -> None:
        self.found = found
        self.titled = titled
        self._first_step = 1 if titled else 0
        self._searched = self._first_step
        self._has_outcome = False

    def is_complete(self) -> bool:
        """It is asked at every step, so each line is searched only once."""
        words = self.found.words
        self._has_outcome = self._has_outcome or any(map(wording.has_outcome, words[self._searched :]))
        self._searched = len(words)
        return self._has_outcome or wording.is_whole_scenario(" ".join(words[self._first_step : _FIRST_STEPS]))

    def has_title(self) -> bool:
        return self.titled or wording.opens_scenario(" ".join(self.found.words[:2]))

    def is_real(self) -> bool:
        """A sentence of prose may start with "If" or "Given" too."""
        if self.has_title() or any(wording.step_word(line) == "then" for line in self.found.words[1:]):
            return True
        return wording.is_whole_scenario(self.found.text)

    def takes(self, block: Node) -> bool:
        """Of a block without steps: a list that a step announces, an example, or the scenario's check."""
        if self.titled or block.kind in ("code", "row") or starts_with_check(block.text):
            return True
        if block.kind == "item":
            last = next(reversed(self.found.blocks), self.found.path[-1])
            began_as_item = self.found.path[-1].kind == "item"
            return not began_as_item and (last.kind == "item" or last.text.endswith(":"))
        return block.text.endswith(":") and len(block.text) < 30


def _read(collector: Collector, path: Path, blocks: list[Node], current: _Scenario | None) -> list[Found]:
    scenarios = [current] if current else []
    runs_bare = collector.runs_bare_commands(path)
    for block in blocks:
        lines = _steps_in(block)
        if not lines:
            if current and current.takes(block):
                collector.absorb(current.found, (*path, block))
            else:
                current = None
            continue
        if current and current.found.path[-1].kind != block.kind and not current.is_real():
            current = None
        for offset, line in enumerate(lines):
            if _starts_another(line, current, wrapped=offset > 0):
                current = _Scenario(Found("scenario", (*path, block), block.line))
                scenarios.append(current)
            if current and not line.lower().startswith(("feature:", "@")):
                collector.add_line(current.found, line, runs_bare)
                current.found.blocks[block] = None
        if current and not block.is_section:
            for child in block.children:
                collector.absorb(current.found, (*path, block, child))
    return [each.found for each in scenarios if each.is_real()]


def _steps_in(block: Node) -> list[str]:
    """The block's lines from its first step on. One item is one step, however it is wrapped."""
    if block.kind == "code" and block.language not in ("", "gherkin", "feature", "cucumber", "text"):
        return []
    lines = [line.strip() for line in block.text.split("\n") if line.strip()]
    if block.kind in ("item", "row"):
        if not (_is_step(block.text) or wording.is_whole_scenario(" ".join(lines))):
            return []
        return lines if any(map(has_check, lines)) else [" ".join(lines)]
    for index, line in enumerate(lines):
        starts = wording.opens_scenario(line) or wording.step_word(line) == "given"
        if starts or (not index and _is_step(line)) or (line[:2].isupper() and wording.step_word(line)):
            return lines[index:]
    return []


def _is_step(line: str) -> bool:
    return bool(wording.step_word(line)) or wording.opens_scenario(line)


def _starts_another(line: str, current: _Scenario | None, *, wrapped: bool) -> bool:
    word = wording.step_word(line)
    # A wrapped line of prose may happen to start with "when" or "if".
    if wrapped and line[:1].islower():
        return False
    if wording.opens_scenario(line):
        return True
    if word in ("then", "and", "but"):
        return False
    if word is None:
        return not wrapped and not (current and current.titled) and wording.is_whole_scenario(line)
    if current is None:
        return True
    # A scenario with a title may well have a second When.
    return current.is_complete() and (word == "given" or not current.has_title())
