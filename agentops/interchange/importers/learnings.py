"""The original AgentOps's learning files: Markdown with optional front matter, one or more learnings to a file."""

import itertools
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from agentops import documents, paths, times
from agentops.documents import Block
from agentops.errors import AgentOpsError
from agentops.events.learning import Kind, Learning, Prior
from agentops.git.repo import Repo
from agentops.interchange.importers import ImportReport, solutions
from agentops.interchange.importers._notes import add_learnings, listed, read_markdown, split_note
from agentops.knowledge.learn import MAX_PATHS, tidied
from agentops.scrub import one_line, scrub
from agentops.store.event import Actor

_SIGNS = (
    r"(?im)\A\s*---\s*\n(?:(?!---).*\n)*?(?:type:\s*[\"']?learning|(?:maturity|utility|reward_count):)"
    r"|^#{1,2} +(?:learning(?: \w+)?:|what we learned\s*$)"
)
_TITLE = r"(?i)^(?:learning(?: \w+)?|L\d+):\s*"
_FIELD = r"(?im)^\*\*(id|category|confidence|date|tags|maturity|utility|type)(?:\*\*:|:\*\*) *(.*)$"
_LEFT_OUT = ("source", "sources", "cross-references", "references")
_KINDS: dict[str, Kind] = {"decision": "decision", "pattern": "pattern", "failure": "failure", "standard": "standard"}


class _Entry(msgspec.Struct):
    title: str
    depth: int = 0
    blocks: list[Block] = []


def recognises(path: Path) -> bool:
    """By its content, or by lying in a `learnings` folder: a file there that cannot be read should say why."""
    if not path.is_file() or solutions.recognises(path):
        return False
    if path.absolute().parent.name == "learnings" and path.suffix.lower() == ".md":
        return path.stem.lower() not in ("readme", "index")
    try:
        return bool(re.search(_SIGNS, read_markdown(path)[:10_000]))
    except AgentOpsError:
        return False


def run(repo: Repo, actor: Actor, path: Path) -> ImportReport:
    return add_learnings(repo, actor, read(path), ImportReport(str(path), "learnings"))


def read(path: Path) -> list[tuple[Learning, float]]:
    """Each learning of a file, with its date."""
    front, markdown = split_note(path)
    named = re.match(r"\d{4}-\d\d-\d\d", path.name)
    found: dict[str, tuple[Learning, float]] = {}
    entries = _entries(documents.blocks(markdown), str(front.get("title") or ""))
    for entry, following in itertools.pairwise([*entries, _Entry("")]):
        fields = front | _fields(entry)
        heads_others = following.depth > entry.depth
        if heads_others:
            front = fields
        date = fields.get("date") or fields.get("created_at") or (named and named[0])
        when = min(times.moment(str(date)), time.time()) if date else time.time()
        body = "\n".join(_lines(entry.blocks))
        # A heading alone can be the whole lesson. One that only heads other learnings is none.
        if body or (entry.title and not heads_others):
            draft = _learning(entry.title, body, {"id": path.stem} | fields, when)
            found[draft.text] = (draft, when)
    if not found:
        raise AgentOpsError(f"{path}: there is no text to learn from")
    return list(found.values())


def _entries(blocks: list[Block], title: str) -> list[_Entry]:
    """Headings such as `Learning: ...` start the learnings. In a file without any, top-level headings do."""
    headings = [block for block in blocks if block.kind == "heading"]
    named = [block for block in headings if re.match(_TITLE, block.text)]
    starts = set(named or (block for block in headings if block.depth == 1))
    entries = [_Entry(title)]
    for block in blocks:
        if block in starts:
            entries.append(_Entry(re.sub(_TITLE, "", block.text), block.depth))
        else:
            entries[-1].blocks.append(block)
    return entries


def _fields(entry: _Entry) -> dict[str, str]:
    prose = "\n".join(block.text for block in entry.blocks if block.kind != "code")
    return {key.lower(): value.strip() for key, value in re.findall(_FIELD, prose)}


def _lines(blocks: list[Block]) -> Iterator[str]:
    """Headings and sources are left out, so that the first words of an entry are its lesson."""
    section = ""
    for block in blocks:
        if block.kind == "heading":
            section = block.text.lower()
        elif section in _LEFT_OUT:
            continue
        elif block.kind == "code":
            yield block.text
        elif text := " ".join(re.sub(_FIELD, "", block.text).split()):
            yield f"- {text}" if block.kind == "item" else text


def _learning(title: str, body: str, fields: dict[str, Any], when: float) -> Learning:
    source, until = fields.get("source"), fields.get("valid_until")
    evidence = listed(source.get("evidence")) if isinstance(source, dict) else []
    expires = times.stamp(times.moment(str(until), end_of_day=True)) if until else None
    draft = Learning(
        text=f"{title.rstrip('.')}: {body}" if title and body else title or body,
        paths=[each for each in evidence if not paths.pattern_problem(each)][:MAX_PATHS],
        kind=_KINDS.get(str(fields.get("type")).lower(), "lesson"),
        tags=[*listed(fields.get("category")), *listed(fields.get("tags"))],
        # Its successor may be in a file that is never imported, so it just ends.
        expires=times.stamp(when) if fields.get("superseded_by") else expires,
        source=one_line(scrub(f"import {fields['id']} {title}"), 200),
        prior=_prior(fields),
    )
    return tidied(draft)


def _prior(fields: dict[str, Any]) -> Prior | None:
    keys = {"utility": "utility", "reward_count": "rewards", "helpful_count": "helpful", "harmful_count": "harmful"}
    given = {name: fields[key] for key, name in keys.items() if fields.get(key) is not None}
    if str(fields.get("maturity")).lower() == "anti-pattern":
        given = {"utility": 0.2, "harmful": 3} | given
    try:
        return msgspec.convert(given, Prior, strict=False) if given else None
    except msgspec.ValidationError as error:
        raise AgentOpsError(f"the utility must be from 0 to 1, and counts whole numbers: {error}") from error
