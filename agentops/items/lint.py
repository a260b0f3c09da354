"""Finds what would stop a template from running, or would surprise its author."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import msgspec

from agentops.errors import AgentOpsError
from agentops.git.repo import Repo
from agentops.items import defaults, placeholders, prompts, templates
from agentops.items.templates import Front, Template

_HOW_TO_WRITE_ONE = "write {{name}} or {{name|fallback}}, with no space before the bar"


class TemplateProblem(msgspec.Struct, frozen=True):
    """An error stops a run, or garbles its prompt. Anything else is a warning."""

    path: str
    error: bool
    text: str


def lint(repo: Repo, names: Sequence[str] = ()) -> list[TemplateProblem]:
    library, known = templates.library(repo), prompts.known_names(repo)
    problems = []
    if not names:
        problems += [TemplateProblem(path, True, why.removeprefix(f"{path}: ")) for path, why in library.broken.items()]
        problems += [TemplateProblem(defaults.DEFAULTS_FILE, True, text) for text in _in_defaults(repo, library)]
    for template in [library.get(name) for name in names] or library.templates.values():
        problems += [TemplateProblem(template.source, True, text) for text in _errors(template)]
        problems += [TemplateProblem(template.source, False, text) for text in _warnings(repo, template, known)]
    return problems


def _in_defaults(repo: Repo, library: templates.Library) -> Iterator[str]:
    try:
        values = defaults.written(repo)
        team = defaults.typed(values, defaults.Defaults, defaults.DEFAULTS_FILE)
    except AgentOpsError as error:
        yield str(error).removeprefix(f"{defaults.DEFAULTS_FILE}: ")
        return
    known = defaults.Defaults.__struct_fields__
    for key in map(defaults.plain_key, values):
        if key not in known:
            yield f"unknown key {key!r}{_nearest(key, known)}"
    for key, name in team.commands.items():
        if name not in library.templates:
            yield f"commands.{key} names {name!r}, which is no template"


def _errors(template: Template) -> Iterator[str]:
    for key in template.unknown_keys:
        yield f"unknown key {key!r}{_nearest(key, Front.__struct_fields__)}"
    for found in re.finditer(r"(?<!\$)\{\{[^}\n]{0,40}\}{0,2}", placeholders.PLACEHOLDER.sub("", template.body)):
        yield f"{found[0]!r} is no placeholder: {_HOW_TO_WRITE_ONE}"


def _warnings(repo: Repo, template: Template, known: set[str]) -> Iterator[str]:
    used = placeholders.names(template.body)
    for name in placeholders.fill(template.body, {}).missing:
        if name.partition(".")[0] not in known and name not in template.front.placeholders:
            yield f"{name} needs --var; if that is meant, list it under placeholders{_nearest(name, [*known])}"
    yield from (f"the placeholder {name} is never used" for name in template.front.placeholders if name not in used)
    yield from (f"{name} puts a tracker's text into the prompt unmarked" for name in prompts.UNMARKED if name in used)
    if writes_sidecar(template):
        yield "it has the agent edit a file in .ops/items, which counts only after: ao import .ops"
    if asked := defaults.not_allowed(repo, template.front):
        yield f"it asks for {', '.join(asked)}, which a run may need as a flag or in git config {defaults.ALLOW_KEY}"


def writes_sidecar(template: Template) -> bool:
    return ".ops/items" in template.body or not set(prompts.SIDECAR_PATHS).isdisjoint(placeholders.names(template.body))


def _nearest(word: str, words: Sequence[str]) -> str:
    close = get_close_matches(word, words, n=1)
    return f"; did you mean {close[0]}?" if close else ""
