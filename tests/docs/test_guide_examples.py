"""The files that the guides tell a reader to write do what the guides say."""

import re

from tests.docs.pages import tokens
from tests.world import PROJECT


def example(guide, language, start=""):
    """The guide's first code block in this language that starts with this text."""
    blocks = [each for each in tokens((PROJECT / "docs/guides" / guide).read_text()) if each.type == "fence"]
    return next(each.content for each in blocks if each.info == language and each.content.startswith(start))


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{8}\b", "ID", text)


def test_the_plan_gives_the_waves_that_are_shown(world):
    repo = world.adopted()
    repo.write("plan.md", example("runs.md", "markdown"))
    repo.ao("intent", "new", "--file", "plan.md", "--split")
    shown = example("runs.md", "console", "$ ao crank --dry-run")
    assert without_ids(f"$ ao crank --dry-run\n{repo.ao('crank', '--dry-run').out}$ ao crank\n") in without_ids(shown)


def test_the_goal_file_and_the_template_have_no_problems(world):
    repo = world.adopted()
    repo.write("GOALS.md", example("goals.md", "markdown"))
    repo.write(".agentops/templates/reproduce.md", example("items.md", "markdown"))
    assert "2 goals, 0 problems" in repo.ao("goals", "lint").out
    assert "no problems" in repo.ao("template", "lint").out
