"""The tutorial, typed into one shell as a reader types it."""

import re

import pytest

from tests.world import PROJECT, Clone

BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n", re.MULTILINE)
ID = re.compile(r"\b[0-9a-f]{8}\b")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
SEPARATOR = "\f"


def steps_of(page):
    """Each command with the output that the page shows for it. An `sh` block is one command that prints nothing."""
    steps = []
    for language, text in BLOCK.findall(page):
        if language == "sh":
            steps.append((text, ""))
        else:
            _, *parts = COMMAND.split(text)
            steps += zip(parts[::2], parts[1::2], strict=True)
    return steps


def outputs_of(commands, folder):
    script = "exec 2>&1\n" + "".join(f"{command}\nprintf '{SEPARATOR}'\n" for command in commands)
    return Clone(folder).run("sh", "-c", script, TMPDIR=folder).out.split(SEPARATOR)[:-1]


def transcript(commands, outputs):
    """Ids are numbered as they first appear, so that the page has to use the same id for the same thing."""
    text = "".join(f"$ {command}\n{output}" for command, output in zip(commands, outputs, strict=True))
    ids = list(dict.fromkeys(ID.findall(text)))
    return DATE.sub("DATE", ID.sub(lambda found: f"ID{ids.index(found[0])}", text))


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows_and_starts_no_installed_agent(world):
    home = Clone(world.home)
    home.git("config", "--global", "user.name", "You")
    home.git("config", "--global", "user.email", "you@example.com")
    for program in ("claude", "codex"):
        home.write(f"bin/{program}", f"#!/bin/sh\ntouch '{world.folder}/started'\n", executable=True)
    commands, shown = zip(*steps_of((PROJECT / "docs/tutorial.md").read_text()), strict=True)

    printed = outputs_of(commands, world.folder)

    assert transcript(commands, printed) == transcript(commands, shown)
    assert not (world.folder / "started").exists()
