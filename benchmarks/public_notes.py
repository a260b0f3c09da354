"""Public notes and queries for the ranking benchmark. docs/performance.md says where they come from.

A query is in the tuning half or the held-out half by a hash, so that neither can be picked.
"""

import csv
import re
import zlib
from dataclasses import dataclass, field

from agentops import documents
from agentops.events.learning import Learning
from agentops.interchange.importers import solutions
from agentops.knowledge.learn import MAX_CHARACTERS

_PROMPT_CHARACTERS = 600


@dataclass
class Query:
    """`own` is the note that the query was taken from, which is no answer."""

    kind: str
    text: str
    relevant: set
    held_out: bool
    own: str | None = None


@dataclass
class Collection:
    notes: dict
    queries: list = field(default_factory=list)


def collections(folder):
    plugin = folder / "compound-engineering-plugin/docs"
    return {
        "solutions": _solutions(plugin),
        "hadoop": _bug_reports(folder / "gitbugs/hadoop/hadoop_bugs"),
        "seamonkey": _bug_reports(folder / "gitbugs/seamonkey/SeaMonkey_bugs"),
    }


def _is_held_out(key):
    return zlib.crc32(key.encode()) % 2 == 1


def _bug_reports(stem):
    """Each report is a note. A report that the project marked as a duplicate asks for its twins."""
    csv.field_size_limit(1 << 24)
    reports = {row["Issue id"]: row for row in _rows(f"{stem}.csv")}
    texts = {key: f"{row['Summary']}\n{row['Description']}".strip() for key, row in reports.items()}
    found = Collection({key: Learning(text[:MAX_CHARACTERS]) for key, text in texts.items()})
    groups = {}
    for row in _rows(f"{stem}-combined.csv"):
        linked = {row["Issue id"], *re.findall(r"\d+", row["Duplicate id"])} & reports.keys()
        group = linked.union(*(groups.get(key, ()) for key in linked))
        groups |= dict.fromkeys(group, group)
    for key, group in sorted(groups.items()):
        if len(group) > 1:
            answers = (group - {key}, _is_held_out(min(group)), key)
            found.queries.append(Query("a bug's title", reports[key]["Summary"], *answers))
            found.queries.append(Query("a bug's opening", texts[key][:_PROMPT_CHARACTERS], *answers))
    return found


def _rows(name):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _solutions(docs):
    """Each solution is a note, as `ao import` reads it. A plan that cites solutions asks for them."""
    files = [file for file in sorted(docs.glob("solutions/**/*.md")) if solutions.recognises(file)]
    found = Collection({file.stem: solutions.read(file)[0] for file in files})
    for plan in sorted([*docs.glob("plans/*.md"), *docs.glob("brainstorms/*.md")]):
        markdown = re.sub(r"(?s)\A---\n.*?\n---\n", "", plan.read_text(encoding="utf-8"))
        cited = {key for key in found.notes if f"{key}.md" in markdown}
        blocks = [block for block in documents.blocks(markdown) if "solutions/" not in block.text]
        if cited:
            title = blocks[0].text
            opening = " ".join(block.text for block in blocks[1:] if block.kind != "heading")
            answers = (cited, _is_held_out(plan.name))
            found.queries.append(Query("a plan's title", title, *answers))
            found.queries.append(Query("a plan's opening", f"{title}\n{opening}"[:_PROMPT_CHARACTERS], *answers))
    return found
