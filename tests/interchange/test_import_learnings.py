"""`ao import` of learning files, as people really save them."""

import msgspec

from agentops.interchange.importers import learnings
from agentops.knowledge.search import search
from agentops.times import stamp
from tests.world import data

FRONT = "---\nid: shop\ntype: learning\ndate: 2026-04-14\ntags: [Cache]\nutility: 0.8\nreward_count: 3\n---\n"
BODY = """
# Learning: Keys name the tenant

## What We Learned

One shop saw
another's prices.

```sh
# Learning: a comment, and no heading
```

## Source

A ticket

---

# Learning: Expiry needs jitter

**ID**: L2
**Category**: load

All entries lapsed at once.
"""


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    def read(text, name="shop.md"):
        (file := tmp_path / name).write_bytes(text.encode())
        assert learnings.recognises(file)
        return learnings.read(file)

    clean = read(FRONT + BODY)
    assert [(draft.text, draft.tags) for draft, _ in clean] == [
        ("Keys name the tenant: One shop saw another's prices.\n# Learning: a comment, and no heading", ["cache"]),
        ("Expiry needs jitter: All entries lapsed at once.", ["load", "cache"]),
    ]
    assert read("\ufeff" + (FRONT + BODY).replace("\n", "\r\n")) == clean
    assert read((FRONT + BODY).replace(" ", "\xa0")) == clean
    for date in (
        "Date: '2026/04/14'",
        "created_at: 2026-04-13T19:00:00-05:00",
        "date: April 14, 2026",
        "date: 20260414",
    ):
        assert read(FRONT.replace("date: 2026-04-14", date) + BODY) == clean
    bare = read(BODY, "2026-04-14-shop.md")
    assert [(draft.text, when) for draft, when in bare] == [(draft.text, when) for draft, when in clean]


def test_import_repeats_without_duplicates_and_names_each_bad_file(world):
    repo = world.plain()
    assert "src holds nothing that can be imported" in repo.refused("import", "src")
    repo.write("old/learnings/shop.md", FRONT + BODY)
    assert "cannot read nope" in repo.refused("import", "old", "nope")
    repo.write("old/learnings/README.md", "About these files")
    bad = {
        "date.md": (FRONT.replace("2026-04-14", "04/05/2026") + BODY, "not a date"),
        "empty.md": (FRONT, "no text"),
        "open.md": (FRONT.removesuffix("---\n") + "\nText", "no closing ---"),
        "utility.md": (FRONT.replace("0.8", "high") + BODY, "from 0 to 1"),
        "wide.md": ((FRONT + BODY).encode("utf-16"), "not UTF-8"),
        "yaml.md": ("---\ntags: [\n---\nText", "invalid YAML"),
    }
    for name, (content, _) in bad.items():
        repo.write(f"old/learnings/{name}", content)
    ran = repo.ao("import", "old", "--json", code=2)
    assert [(row["kind"], row["imported"]) for row in ran.rows] == [("unknown", 0), ("learnings", 2)]
    for line, (name, (_, cause)) in zip(ran.err.splitlines(), bad.items(), strict=True):
        assert f"old/learnings/{name}" in line
        assert cause in line

    (hit,) = search(repo.open(), "jitter")
    assert (hit.time, hit.utility, hit.maturity) == ("2026-04-14T00:00:00Z", 0.8, "candidate")
    repo.ao("revoke", hit.id, "-m", "Not so")
    tip = repo.tip()
    assert "0 imported, 2 already there" in repo.ao("import", "old/learnings/shop.md").out
    assert repo.tip() == tip

    repo.write("old/learnings/shop.md", FRONT + BODY.replace("prices", "stock"))
    repo.ao("import", "old/learnings/shop.md")
    assert ["stock" in hit.text for hit in search(repo.open(), "tenant")] == [True]


def test_learnings_that_only_share_a_title_do_not_replace_each_other(world):
    repo, entry = world.plain(), "# Learning: Caching\n\n{}\n\n"
    repo.write("one.md", entry.format("Keys name the tenant"))
    repo.write("two.md", entry.format("Expiry needs jitter"))
    repo.ao("import", "one.md", "two.md")
    repo.write("two.md", entry.format("Expiry needs jitter") + entry.format("Misses are stored too"))
    repo.ao("import", "two.md")
    assert len(search(repo.open(), "caching")) == 3


def test_a_bare_heading_is_a_learning_and_the_files_date_holds_for_all(tmp_path):
    file = tmp_path / "retro.md"
    file.write_text(
        "# Learning: Retro\n\n**Date:** 2026-04-14\n\n## L1: Never run KEYS\n\n## L2: Jitter\n\nAll lapsed at once."
    )
    assert [(draft.text, stamp(when)[:10]) for draft, when in learnings.read(file)] == [
        ("Never run KEYS", "2026-04-14"),
        ("Jitter: All lapsed at once.", "2026-04-14"),
    ]


def test_import_retires_what_the_file_has_ended_and_says_what_arrives_retired(world):
    repo = world.plain()
    repo.write("shop.md", FRONT + BODY)
    repo.ao("import", "shop.md")
    repo.write("shop.md", FRONT.replace("id:", "superseded_by: later\nid:") + BODY)
    assert "2 expired, superseded or evicted" in repo.ao("import", "shop.md").out
    assert search(repo.open(), "jitter tenant") == []
    assert "0 imported" in repo.ao("import", "shop.md").out
    repo.write("poor.md", "---\nutility: 0.1\ndate: 2020-01-01\n---\nRetry for ever")
    assert "1 expired, superseded or evicted" in repo.ao("import", "poor.md").out


def test_the_originals_own_files_are_imported(world):
    repo, folder = world.plain(), data("agentops", "learnings")
    repo.write("cli/cmd/ao/batch_promote.go", "package main\n")
    assert [row["imported"] for row in repo.ao("import", str(folder), "--json").rows] == [5, 1, 1, 1]
    assert [row["imported"] for row in repo.ao("import", str(folder), "--json").rows] == [0, 0, 0, 0]
    hit = msgspec.to_builtins(search(repo.open(), "promotion deadlock")[0])
    assert hit["text"].startswith("Chicken-and-Egg Gates")
    assert hit["paths"] == ["cli/cmd/ao/batch_promote.go"]
    others = [file for file in data().rglob("*") if folder not in file.parents]
    assert others
    assert not any(map(learnings.recognises, others))
