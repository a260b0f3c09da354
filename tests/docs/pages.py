"""Reads the manual's pages."""

import re

from markdown_it import MarkdownIt

from tests.world import PROJECT

REFERENCE = PROJECT / "docs/reference"


def tokens(markdown):
    return MarkdownIt("commonmark").enable("table").parse(markdown)


def section(markdown, heading):
    """The text under a heading such as `## Files`, up to the next heading of that level or a higher one."""
    level = heading.count("#")
    found = re.search(rf"(?ms)^{re.escape(heading)}\n(.*?)(?=^#{{1,{level}}} |\Z)", markdown)
    assert found, f"the page lacks the heading: {heading}"
    return found[1]


def rows(markdown):
    """The table rows that start with one name in backticks, as that name and the other cells."""
    found = re.findall(r"(?m)^\| `([^`]+)` \| (.*) \|$", markdown)
    return {name: cells.split(" | ") for name, cells in found}
