import shutil

import pytest

from tests.world import data

ITEM = """\
---
id: github:acme/app:issue:42
kind: issue
number: 42
remote_state: OPEN
remote_title: 'Slow search: very'
local_status: triaged
priority: high
risk: low
tags: [search, perf]
last_analyzed_at: 2026-03-31
type: item_state
---
## Summary
The index is missing.

## Plan
Add it.
"""
HANDOFF = """\
---
id: finish-index
item_id: github:acme/app:issue:42
for_agent: codex
status: open
next_steps:
  - Fix: the migration
created_at: 2026-03-09
---
Half done.

## Open Questions
Which column?
"""
FILES = {
    "items/issue-42.md": ITEM,
    "items/task-smoke.md": "---\nid: local:task:tasks/Smoke.md\nlocal_status: blocked\n---\n",
    "items/README.md": "# Sidecars",
    "tasks/Smoke.md": "---\ntitle: Smoke tests\nstatus: in-progress\npriority: urgent\n---\nCover init.\n",
    "handoffs/finish-index.md": HANDOFF,
    "commands/sort.md": "---\ntype: command\nid: sort-issue\nscope: issue\ncli_type: codex\n---\nSort {{item_ref}}.\n",
    "config.yaml": "# Ours\ndefault_model: small\ncommands:\n  triage_task: sort-issue\n  review_pr: gone\n",
}


def fill(clone, saved=str):
    for name, text in FILES.items():
        clone.write(f".ops/{name}", saved(text))


def item(clone, key="github:acme/app#42"):
    return clone.ao("item", "show", key, "--offline", "--json").json


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_a_folder_is_imported_once(repo, saved):
    fill(repo, saved)
    assert repo.ao("import", "../.ops", "--json", cwd="docs").json["imported"] == 5
    found = item(repo)
    assert (found["title"], found["state"], found["status"]) == ("Slow search: very", "open", "triaged")
    assert (found["summary"], found["notes"]) == ("The index is missing.", "## Plan\nAdd it.")
    [note] = found["handoffs"]
    assert (note["next_steps"], note["questions"]) == (["Fix: the migration"], ["Which column?"])
    assert (note["recipient"], note["time"]) == ("codex", "2026-03-09T00:00:00Z")
    task = item(repo, "task:.ops/tasks/Smoke.md")
    assert (task["title"], task["status"], task["priority"]) == ("Smoke tests", "blocked", "critical")
    plan = repo.ao("run", "triage", "--item", "tasks/Smoke.md", "--dry-run", "--json").json
    assert (plan["template"], plan["settings"]["cli"], plan["settings"]["model"]) == ("sort-issue", "codex", "small")

    tip = repo.tip()
    again = repo.ao("import", ".ops", "--json").json
    assert (again["imported"], again["known"], repo.tip()) == (0, 5, tip)


def test_a_later_import_brings_only_what_the_files_have_changed(repo):
    fill(repo)
    repo.ao("import", ".ops")
    repo.ao("item", "set", "42", "--priority", "low")
    repo.write(".ops/items/issue-42.md", ITEM.replace("risk: low", "risk: High").replace(", perf", ""))
    repo.write(".ops/handoffs/finish-index.md", HANDOFF.replace("status: open", "status: completed"))
    repo.ao("import", ".ops")
    found = item(repo)
    assert (found["priority"], found["risk"], found["tags"]) == ("low", "high", ["search"])
    assert [note["open"] for note in found["handoffs"]] == [False]


def test_an_import_that_misses_one_of_an_items_files_loses_no_field(repo):
    fill(repo)
    sidecar, key = ".ops/items/task-smoke.md", "task:.ops/tasks/Smoke.md"
    repo.write(sidecar, "---\nid: local:task:tasks/Smoke.md\nlocal_status: blocked\nsummary: Kept\n---\n")
    repo.ao("import", ".ops")
    whole = item(repo, key)
    repo.ao("import", sidecar)
    repo.write(sidecar, "---\nsummary: [\n---\n")
    repo.ao("import", ".ops", code=2)
    assert item(repo, key) == whole
    (repo.path / sidecar).unlink()
    repo.ao("import", ".ops")
    assert item(repo, key)["summary"] == "Kept"


def test_no_text_of_a_handoff_is_lost_to_a_shared_id_a_heading_or_an_edit(repo):
    def summaries():
        repo.ao("import", ".ops")
        return {row["summary"] for row in repo.ao("handoff", "list", "--json").rows}

    other = "Other work.\n\n## Tried in vain\n\n- Drop the index"
    repo.write(".ops/handoffs/one.md", HANDOFF)
    repo.write(".ops/handoffs/copy.md", HANDOFF.replace("Half done.", other))
    assert summaries() == {"Half done.", other}
    repo.write(".ops/handoffs/one.md", HANDOFF.replace("Half done.", "Nearly done."))
    assert summaries() == summaries() == {"Nearly done.", other}


def test_two_clones_that_import_the_same_folder_end_with_one_of_each(world, ann):
    for clone in (bob := world.clone("bob"), ann):
        fill(clone)
        clone.ao("import", ".ops")
        clone.ao("sync")
    assert bob.tip() != ann.tip()
    assert (len(ann.ao("item", "list", "--json").rows), len(ann.ao("handoff", "list", "--json").rows)) == (2, 1)


def test_a_bad_file_is_named_and_stops_no_other(repo):
    fill(repo)
    repo.write(".ops/items/issue-7.md", "---\nsummary: [\n---\n")
    repo.write(".ops/handoffs/lost.md", "")
    said = repo.ao("import", ".ops", code=2).err
    assert "issue-7.md: invalid YAML" in said
    assert "lost.md: it is empty" in said
    assert item(repo)["priority"] == "high"


def test_the_files_of_real_projects_are_read(repo):
    shutil.copytree(data("ops"), repo.path / ".ops")
    repo.ao("import", ".ops")
    rows = repo.ao("item", "list", "--all", "--json").rows
    assert [(row["id"].rpartition("#")[2], row["status"]) for row in rows] == [("1", "done"), ("1644", "triaged")]
    assert all(row["summary"] and row["title"] for row in rows)
    assert "triage-issue" in repo.ao("template", "list").out
