"""Reads the item and handoff files of ops, in the shapes that its command line, its skill and agents write."""

import re
from pathlib import Path
from typing import Any

import msgspec
from blake3 import blake3

from agentops import documents, times
from agentops.errors import AgentOpsError
from agentops.events.work import Handoff
from agentops.items import items, refs
from agentops.items.trackers import Trackers, jira
from agentops.items.trackers.base import NUMBER, Ref
from agentops.items.trackers.forge import Forge
from agentops.items.trackers.tracker_config import address
from agentops.state.items import CHOICES

_FIELDS = {
    "title": "remote_title",
    "state": "remote_state",
    "url": "remote_url",
    "status": "local_status",
    **{name: name for name in ("priority", "difficulty", "risk", "owner", "summary", "notes")},
}
_SYNONYMS = {"normal": "medium", "urgent": "critical", "open": "new", "cancelled": "wontfix", "won't_fix": "wontfix"}
_ID = re.compile(
    r"(?:(?P<provider>[a-z]+):(?:(?P<repo>[^:]+):)?)?(?P<kind>issue|pr|task)[:-](?P<key>.+)", re.IGNORECASE
)
_SECTIONS = {"next_steps": "next( steps?)?", "blockers": "blockers?", "questions": "(open )?questions?"}
_PLAIN_HEADINGS = "summary|context|handoff"
_AS_WRITTEN = {"item": "- {}", "code": "```\n{}\n```"}


class OpsRecord(msgspec.Struct, frozen=True):
    """`home` is the .ops folder, from which the paths in the file start."""

    file: Path
    home: Path
    front: dict[str, Any]
    body: str = ""

    def text(self, key: str) -> str:
        return "\n".join(self.texts(key))

    def texts(self, key: str) -> list[str]:
        value = self.front.get(key)
        values = value if isinstance(value, list) else [value]
        return [text for text in map(_text, values) if text]


def read(file: Path, home: Path) -> OpsRecord:
    front, body = documents.split_front_matter(documents.read_text(str(file)), file.name)
    return OpsRecord(file, home, front, body.strip())


def ref_of(record: OpsRecord, trackers: Trackers) -> Ref:
    """Files differ in which keys they have, so each fact is taken from wherever it is found."""
    named = _ID.fullmatch(record.text("id")) or _ID.fullmatch(record.file.stem)
    said = {name: record.text(name) or (named and named[name]) or "" for name in ("provider", "repo", "kind", "key")}
    provider, kind = said["provider"].lower(), said["kind"].lower()
    if kind not in ("", "issue", "pr", "task"):
        raise AgentOpsError(f"its kind is {kind!r}, and not issue, pr or task")
    if kind == "task" or provider == "local":
        return _task(record, trackers, record.text("target_path") or said["key"])
    urls = [record.text("remote_url"), record.text("external_ref"), said["key"]]
    for tracker in trackers.all.values():
        for page in filter(None, map(address, urls)):
            if isinstance(tracker, Forge) and provider in ("", tracker.name) and (ref := tracker.ref_in(page)):
                return ref
    team = trackers.own()
    tracker = trackers.named(provider or (team.name if team else "github"))
    number = re.search(f"{NUMBER}$", record.text("number") or said["key"])
    project = said["repo"] or (said["key"].rpartition("#")[0])
    if isinstance(tracker, Forge):
        if number:
            return tracker.numbered(tracker.project_in(project) or tracker.project, number[0], kind == "pr")
    else:
        keys = [*map(jira.key_in_url, urls), *urls[1:]]
        if number and project:
            keys.append(f"{project}-{number[0]}")
        for key in keys:
            if key and not key.isdigit() and (ref := tracker.ref(key)):
                return ref
    raise AgentOpsError("it names no issue, pull request or task")


def item_fields(record: OpsRecord, notes: list[str]) -> items.Fields:
    """A value that items do not have is left out, with a note."""
    texts = {name: record.text(key) for name, key in _FIELDS.items()}
    body = record.body
    if not texts["summary"] and (found := re.match(r"(?is)#+ *summary *\n(.*?)(?=\n#|\Z)", body)):
        texts["summary"], body = found[1].strip(), body[found.end() :].strip()
    texts |= {"notes": f"{texts['notes']}\n\n{body}".strip(), "state": texts["state"].lower()}
    texts["title"] = items.as_title(texts["title"])
    named = _ID.fullmatch(record.text("id")) or _ID.fullmatch(record.file.stem)
    texts["kind"] = (record.text("kind") or (named["kind"] if named else "")).lower()
    return _checked(record, texts, notes)


def task_fields(record: OpsRecord, notes: list[str]) -> items.Fields:
    """A task's body stays in its file."""
    texts = {name: record.text(name) for name in ("status", "priority", "owner")}
    facts = {"title": record.text("title") or record.file.stem, "kind": "task", "state": texts["status"].lower()}
    return _checked(record, texts | facts, notes)


def handoff_of(record: OpsRecord, item: str | None) -> Handoff:
    points = {name: record.texts(name) for name in _SECTIONS}
    points["next_steps"] += record.texts("next_step")
    points["questions"] += record.texts("open_questions")
    summary, section, depth = record.texts("summary"), None, 0
    for block in documents.blocks(record.body):
        if block.kind == "heading":
            opened = next((name for name, words in _SECTIONS.items() if re.fullmatch(words, block.text, re.I)), None)
            if opened or not section or block.depth <= depth:
                section, depth = opened, block.depth
            if not section and not re.fullmatch(_PLAIN_HEADINGS, block.text, re.I):
                summary.append(f"{'#' * block.depth} {block.text}")
        elif section:
            if block.text not in points[section]:
                points[section].append(block.text)
        elif block.text != record.text("summary"):
            summary.append(_AS_WRITTEN.get(block.kind, "{}").format(block.text))
    name = record.text("id") or record.file.stem
    handoff = Handoff(
        summary="\n\n".join(summary) or ("" if any(points.values()) else name),
        next_steps=points["next_steps"],
        blockers=points["blockers"],
        questions=points["questions"],
        recipient=record.text("for_agent"),
    )
    source = f"ops {_digest(name)} {_digest(handoff.recipient + handoff.searchable_text())}"
    return msgspec.structs.replace(handoff, item=item, source=source)


def origin_of(source: str) -> str:
    """What the versions of one handoff share."""
    return source.rpartition(" ")[0]


def item_named(record: OpsRecord, trackers: Trackers) -> Ref:
    """The item of a handoff, where no item file has that id."""
    if _ID.fullmatch(name := record.text("item_id")):
        return ref_of(OpsRecord(record.file, record.home, {"id": name}), trackers)
    return refs.resolve(trackers, name)


def created_at(record: OpsRecord) -> float | None:
    try:
        seconds = times.moment(record.text("created_at"))
    except AgentOpsError:
        return None
    return seconds if 0 < seconds < 2**34 else None


def task_ref(file: Path, trackers: Trackers) -> Ref:
    return Ref("task", trackers.config.repo.relative(str(file.absolute())))


def _task(record: OpsRecord, trackers: Trackers, path: str) -> Ref:
    if not path.lower().endswith(".md") or "\0" in path:
        raise AgentOpsError("it names no task file")
    places = [record.home / path, record.home.absolute().parent / path]
    return task_ref(next((file for file in places if file.is_file()), places[0]), trackers)


def _checked(record: OpsRecord, texts: dict[str, str], notes: list[str]) -> items.Fields:
    fields = items.changes({}, tuple(record.texts("tags")))
    for name, text in texts.items():
        try:
            word = _SYNONYMS.get(text.lower().replace(" ", "_"), text) if name in CHOICES else text
            if word:
                fields[name] = items.spelled(name, word)
        except AgentOpsError as error:
            notes.append(f"{record.file.name}: left out, because {error}")
    return fields


def _digest(text: str) -> str:
    return blake3(text.encode(errors="replace")).hexdigest()[:16]


def _text(value: object) -> str:
    """YAML reads an unquoted `Fix: the thing` in a list as a mapping."""
    if isinstance(value, dict) and not any(isinstance(each, dict | list) for each in value.values()):
        return ", ".join(f"{key}: {each}" for key, each in value.items())
    if isinstance(value, dict | list):
        raise AgentOpsError("a value is nested where text is expected")
    return "" if value is None else str(value).strip()
