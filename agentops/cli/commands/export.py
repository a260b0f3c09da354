import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from agentops.cli.options import complete_id, json_option
from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.interchange.export import lines
from agentops.render import output
from agentops.state.event_index import EventIndex
from agentops.store.event import short
from agentops.wording import plural

if TYPE_CHECKING:
    from agentops.interchange.export.selection import Skipped

T = TypeVar("T")

_TYPES = {"jsonl": [], "verdict.v2": ["verdict"], "in-toto": ["verdict", "waiver"]}


@click.command("export")
@click.argument("prefixes", metavar="[ID]...", nargs=-1, shell_complete=complete_id())
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_TYPES), case_sensitive=False),
    default="jsonl",
    help="Write whole events, or verdicts in another tool's format. Default: jsonl.",
)
@click.option("--to", "folder", type=click.Path(file_okay=False), help="Write verdict.v2 as files under this folder.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of an event instead.")
@json_option
def command(prefixes: tuple[str, ...], form: str, folder: str | None, schema: bool, as_json: bool) -> int:
    """Write the ledger for other tools, one JSON object a line.

    With no ID it writes every event. An intent's ID stands for all the events about that intent.

    \b
    ao export > ledger.jsonl
    ao export --format in-toto 3fa9c1e2
    ao export --format verdict.v2 --to .agents/ao
    ao export --schema
    """
    if schema:
        if prefixes or folder or form != "jsonl":
            raise click.UsageError("--schema goes with no ID, --format or --to.")
        _print([msgspec.json.format(msgspec.json.encode(lines.schema()), indent=-1 if as_json else 2)])
        return 0
    if folder is not None and form != "verdict.v2":
        raise click.UsageError("--to goes with --format verdict.v2; redirect the other formats to a file.")
    if folder == "":
        raise click.UsageError("--to is empty: name a folder.")
    event_index = EventIndex(Repo.open())
    named = [event_index.find(prefix) for prefix in prefixes]
    ids = [each.id for each in named]
    if problems := event_index.problems():
        output.warn(f"left out {plural(len(problems), 'ledger commit')} with no usable event; see: ao verify")
    if form == "jsonl":
        _print(lines.lines(event_index, ids))
        return 0
    for each in named:
        if each.type not in ("intent", *_TYPES[form]):
            raise AgentOpsError(f"{short(each.id)} has the type {each.type}, which {form} cannot hold")
    left_out: Counter[str] = Counter()
    refused: list[Skipped] = []

    def skip(skipped: "Skipped") -> None:
        if skipped.id in ids:
            refused.append(skipped)
        else:
            left_out[skipped.reason] += 1

    _export_verdicts(event_index, form, ids, folder, as_json, skip)
    for each_refused in refused:
        output.warn(f"{short(each_refused.id)} cannot be exported: {each_refused.reason}")
    for reason, count in left_out.most_common():
        output.warn(f"left out {count:,}: {reason}")
    return 2 if refused else 0


def _export_verdicts(
    event_index: EventIndex,
    form: str,
    ids: list[str],
    folder: str | None,
    as_json: bool,
    skip: Callable[["Skipped"], None],
) -> None:
    from agentops.interchange.export import in_toto, selection

    skipped: list[Skipped] = []

    def kept(found: Iterable["T | Skipped"]) -> Iterator[T]:
        for each in found:
            if isinstance(each, selection.Skipped):
                skip(each)
                if folder and as_json:
                    skipped.append(each)
            else:
                yield each

    selected = selection.select(event_index, _TYPES[form], ids)
    if form == "in-toto":
        _print(msgspec.json.encode(in_toto.statement(each)) for each in kept(selected))
        return

    from agentops.interchange.export.bundles import bundles

    made = kept(bundles(event_index.repo, selected))
    if folder is None:
        _print(map(msgspec.json.encode, made))
    else:
        saved = [str(bundle.save(Path(folder))) for bundle in made]
        said = f"{folder}: {plural(len(saved), 'verdict')}, each with its manifest and intent"
        output.emit({"verdicts": saved, "skipped": skipped}, lambda _: [said], as_json=as_json)


def _print(found: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(line + b"\n" for line in found)
