"""beads, through the `bd` program. Where that is not installed, its export is read instead."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from agentops import documents
from agentops.items.trackers.base import Issue, Ref, Tracker, TrackerError, with_section
from agentops.process import bounded
from agentops.scrub import one_line

EXPORT_FILE = ".beads/issues.jsonl"
_ID = re.compile(r"\w[\w.-]{0,100}-[a-z0-9]{1,16}(\.[0-9]+)*", re.ASCII)
_MAX_BYTES = 64 << 20
_SECONDS = 60


class _Link(msgspec.Struct):
    """An export has `depends_on_id` and `type`. `bd show` has the other bead, with a `dependency_type`."""

    id: str | int = ""
    depends_on_id: str = ""
    type: str = ""
    dependency_type: str = ""


def _linked(links: list[_Link] | None, kind: str) -> list[str]:
    ids = [each.depends_on_id or str(each.id) for each in links or [] if (each.dependency_type or each.type) == kind]
    return [each for each in ids if _ID.fullmatch(each)]


class _Bead(msgspec.Struct):
    id: str
    title: str
    description: str | None = None
    design: str | None = None
    acceptance_criteria: str | None = None
    status: str = "open"
    created_by: str | None = None
    assignee: str | None = None
    labels: list[str] | None = None
    updated_at: str = ""
    parent: str | None = None
    dependencies: list[_Link] | None = None
    dependents: list[_Link] | None = None


class Beads(Tracker):
    name = "beads"

    def in_use(self) -> bool:
        return os.path.isdir(os.path.join(self.config.repo.root, ".beads"))

    def setup_problem(self) -> tuple[str, str] | None:
        if shutil.which("bd") or os.path.exists(os.path.join(self.config.repo.root, EXPORT_FILE)):
            return None
        return f"bd is not installed, and there is no {EXPORT_FILE}", "install bd"

    def ref(self, text: str) -> Ref | None:
        return Ref(self.name, text) if _ID.fullmatch(text) else None

    def recognise(self, text: str) -> Ref | None:
        return self.ref(text) if self.in_use() else None

    def get(self, ref: Ref) -> Issue:
        if shutil.which("bd"):
            if shown := self._ask("show", ref.id):
                return self._issue(shown[-1])
        elif ref.id in self._by_id:
            return self._issue(self._by_id[ref.id])
        raise TrackerError(f"there is no bead {ref.id}")

    def issues(self, *, closed_too: bool) -> Iterator[Issue]:
        options = ["--all"] if closed_too else []
        found = self._ask("list", "--limit", "0", *options) if shutil.which("bd") else self._exported
        return (self._issue(bead) for bead in found if closed_too or bead.status != "closed")

    def children(self, issue: Issue) -> list[Issue]:
        own = issue.ref.id
        if shutil.which("bd") and (shown := _linked(self._ask("show", own)[-1].dependents, "parent-child")):
            ids = shown
        else:
            ids = self._children.get(own, [])
        return [self.get(Ref(self.name, each)) for each in ids]

    def blockers(self, issue: Issue) -> list[Issue]:
        """A blocker that was deleted blocks nothing."""
        return [self._issue(self._by_id[ref.id]) for ref in issue.blocked_by if ref.id in self._by_id]

    @cached_property
    def _by_id(self) -> dict[str, _Bead]:
        beads = self._ask("list", "--limit", "0", "--all") if shutil.which("bd") else self._exported
        return {bead.id: bead for bead in beads}

    @cached_property
    def _children(self) -> dict[str | None, list[str]]:
        children: dict[str | None, list[str]] = {}
        for bead in self._by_id.values():
            for parent in {bead.parent, *_linked(bead.dependencies, "parent-child")}:
                children.setdefault(parent, []).append(bead.id)
        return children

    def _ask(self, *arguments: str) -> list[_Bead]:
        ending = bounded.run(["bd", *arguments, "--json"], cwd=self.config.repo.root, timeout=_SECONDS, keep=_MAX_BYTES)
        if ending.exit_code != 0:
            said = (ending.stdout.strip() or ending.stderr).decode(errors="replace") or ending.start_error
            raise TrackerError(
                f"bd {arguments[0]} {'timed out' if ending.timed_out else 'failed'}: {one_line(said or '', 200)}"
            )
        try:
            answer = msgspec.json.decode(ending.stdout)
            if isinstance(answer, dict) and "schema_version" in answer:
                answer = answer.get("data", answer)
            return msgspec.convert([answer] if isinstance(answer, dict) else answer or [], list[_Bead])
        except (ValueError, RecursionError) as error:
            raise TrackerError(f"bd {arguments[0]} printed no beads: {error}") from error

    @cached_property
    def _exported(self) -> list[_Bead]:
        if not os.path.exists(file := os.path.join(self.config.repo.root, EXPORT_FILE)):
            raise TrackerError(f"bd is not installed, and there is no {EXPORT_FILE} to read instead")
        try:
            records = msgspec.json.Decoder(dict[str, Any]).decode_lines(documents.read_text(file, _MAX_BYTES))
            return msgspec.convert([each for each in records if each.get("_type", "issue") == "issue"], list[_Bead])
        except (ValueError, RecursionError) as error:
            raise TrackerError(f"{EXPORT_FILE}: {error}") from error

    def _issue(self, bead: _Bead) -> Issue:
        body = with_section(bead.description or "", "Design", bead.design or "")
        return Issue(
            ref=Ref(self.name, bead.id),
            title=bead.title,
            body=with_section(body, "Acceptance criteria", bead.acceptance_criteria or ""),
            state=bead.status,
            author=bead.created_by or "",
            labels=bead.labels or [],
            assignees=[bead.assignee] if bead.assignee else [],
            updated=bead.updated_at,
            closed=bead.status in ("closed", "tombstone"),
            blocked_by=[Ref(self.name, each) for each in _linked(bead.dependencies, "blocks")],
            # Any bead can have children, and only they say so.
            has_children=True,
        )
