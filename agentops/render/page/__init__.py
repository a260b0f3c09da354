"""An audit as one HTML file that needs no network.

The long lists travel as compressed JSON, and the script shows a page of them at a time, only ever as text.
"""

import base64
import gzip
import hashlib
import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import resources

import jinja2
import msgspec

from agentops import __version__, times
from agentops.audit.coverage import Coverage, CoverageStatus
from agentops.audit.overview import IntentRow, Overview
from agentops.audit.report import Audit
from agentops.events.verdict import Result
from agentops.git.repo import Repo
from agentops.items.trackers.tracker_config import TrackerConfig
from agentops.render import audit as words
from agentops.render import coverage, evidence
from agentops.render.page.charts import chart
from agentops.scrub import printable
from agentops.status.after_audit import after_audit
from agentops.store.event import short
from agentops.wording import listed, plural

_SLICE = 1000


def page(repo: Repo, audit: Audit, overview: Overview) -> Iterator[str]:
    """In pieces, since the page of a large ledger has a hundred megabytes."""
    files = resources.files(__name__)
    style, script, template = ((files / name).read_text("utf-8") for name in ("page.css", "page.js", "page.html"))
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "short": short,
        "day": times.day,
        "listed": listed,
        "plural": plural,
        "number": "{:,}".format,
        "slug": _slug,
    }
    changes = Counter((times.day(commit.time), str(each.status)) for commit in audit.commits for each in commit.changes)
    return environment.from_string(template).generate(
        audit=audit,
        overview=overview,
        words=words,
        charts=[
            chart("Coverage", "file changes", changes, [*reversed(CoverageStatus)]),
            chart("Verdicts", "verdicts", overview.verdicts, [*Result]),
        ],
        repository=_name(repo),
        made=times.minute(times.stamp()),
        next_step=after_audit(audit),
        version=__version__,
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        slices=_slices(audit, overview),
    )


def _slices(audit: Audit, overview: Overview) -> Iterator[tuple[str, str]]:
    """Each list in pieces, so that its first rows show before the rest is unpacked."""
    commits = [
        msgspec.structs.asdict(commit) | {"changes": list(map(_change, commit.changes))} for commit in audit.commits
    ]
    lists: dict[str, Iterable[object]] = {
        "commits": commits,
        "intents": map(_intent, overview.intents),
        "learnings": overview.learnings,
    }
    for name, rows in lists.items():
        left = iter(rows)
        while piece := list(itertools.islice(left, _SLICE)):
            packed = gzip.compress(msgspec.json.encode(piece), compresslevel=3, mtime=0)
            yield name, base64.b64encode(packed).decode()


def _intent(intent: IntentRow) -> object:
    row = msgspec.to_builtins(intent)
    for shown, verdict in zip(row.get("verdicts", ()), intent.verdicts, strict=True):
        shown["evidence"] = list(evidence.details(verdict.evidence))
    return row


def _change(change: Coverage) -> tuple[str, str, str, list[str]]:
    """With the ids of the verdicts and waivers to link to."""
    events = [grant.id for grant in change.by]
    if change.blocked_by:
        events.append(change.blocked_by)
    return change.path, change.status, coverage.detail(change), events


def _name(repo: Repo) -> str:
    remote = TrackerConfig(repo).remote
    if remote is None:
        return os.path.basename(repo.root)
    return f"{remote.host}/{remote.path.removesuffix('.git')}"


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _slug(name: str) -> str:
    return name.lower().replace(" ", "-").replace("_", "-")
