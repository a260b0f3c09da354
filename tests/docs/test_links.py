import itertools
import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

from tests.docs.pages import tokens
from tests.world import PROJECT

MANUAL = sorted(PROJECT.glob("docs/**/*.md"))
CONTENTS = PROJECT / "docs/README.md"


@cache
def parsed(page):
    return tokens(page.read_text(encoding="utf-8"))


def relative_links(page):
    """Each as it is written, with the file and the anchor that it names."""
    for token in parsed(page):
        for child in token.children or ():
            address = child.attrs.get("href") or child.attrs.get("src")
            if address and not (parts := urlsplit(address)).scheme:
                target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
                yield address, target, unquote(parts.fragment)


@cache
def anchors(page):
    """As GitHub makes them from the headings. It numbers those that repeat."""
    counts = Counter()
    for opening, heading in itertools.pairwise(parsed(page)):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            counts[re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")] += 1
    return {*counts, *(f"{name}-{number}" for name, count in counts.items() for number in range(1, count))}


def resolves(target, anchor):
    if not target.exists() or not target.is_relative_to(PROJECT):
        return False
    return not anchor or (target.suffix == ".md" and anchor in anchors(target))


def test_every_relative_link_resolves():
    broken = [
        f"{page.relative_to(PROJECT)}: {address}"
        for page in [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *MANUAL]
        for address, target, anchor in relative_links(page)
        if not resolves(target, anchor)
    ]

    assert not broken, "\n".join(broken)


def test_the_contents_list_every_page():
    listed = {target for _, target, _ in relative_links(CONTENTS)}

    assert [str(page.relative_to(PROJECT)) for page in MANUAL if page not in {CONTENTS, *listed}] == []


def test_every_page_that_the_source_names_exists():
    files = [*PROJECT.glob("agentops/**/*.py"), *PROJECT.glob("skills/**/*.md"), *PROJECT.glob("hooks/ci/*")]
    named = {page for file in files for page in re.findall(r"docs/(?:guides|reference)/[\w-]+\.md", file.read_text())}

    assert [page for page in sorted(named) if not (PROJECT / page).exists()] == []
