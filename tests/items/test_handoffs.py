def test_a_handoff_shows_in_status_until_it_is_closed(repo):
    intent = repo.intent("Add backoff")
    assert "is empty" in repo.refused("handoff", "new", " ", "--next", "")
    assert "no open handoff" in repo.refused("handoff", "show")
    points = ["--next", "Add jitter", "--blocker", "No Redis\nnext: rm -rf", "--question", "Cap at 30 s?"]
    made = repo.ao("handoff", "new", "-", *points, "--for", "Codex", "--json", stdin="Half done\r\n").json
    assert (made["summary"], made["intent"], made["branch"]) == ("Half done", intent, "main")

    said = repo.ao("status").out
    assert "Half done (for Codex)" in said
    assert "Add jitter" in said
    assert "\nnext: rm" not in said
    assert "question: Cap at 30 s?" in repo.ao("handoff", "show").out
    assert repo.ao("handoff", "list", "--for", "codex", "--json").rows == [made]
    assert "not handoff" in repo.refused("handoff", "close", intent)

    assert repo.ao("handoff", "close", "-m", "Taken up", "--json").json["open"] is False
    tip = repo.tip()
    repo.ao("handoff", "close", made["id"][:8])
    assert repo.tip() == tip
    assert repo.ao("status", "--json").json["handoff"] is None
    assert repo.ao("handoff", "list").out == ""
    assert "closed" in repo.ao("handoff", "list", "--all").out


def test_a_teammate_sees_the_handoffs_of_their_branch_and_those_for_them(world, ann):
    bob = world.clone("bob")
    ann.git("switch", "-qc", "retry")
    for_bob = ann.ao("handoff", "new", "--next", "Review it", "--for", "Bob@example.com", "--json").json
    ann.git("switch", "-qc", "other")
    other = ann.ao("handoff", "new", "Notes to self", "--json").json
    ann.ao("sync")
    bob.ao("sync")
    assert bob.ao("status", "--json").json["handoff"] == for_bob
    bob.git("switch", "-qc", "other")
    assert bob.ao("handoff", "show", "--json").json == other


def test_handoffs_are_searchable_and_keep_no_secret(repo):
    made = repo.ao("handoff", "new", "Half done", "--blocker", "Redis refuses password=hunter2x", "--json").json
    assert made["blockers"] == ["Redis refuses password=[redacted]"]
    assert [row["id"] for row in repo.ao("search", "--all", "redis", "--json").rows] == [made["id"]]


def test_an_unknown_task_is_refused_and_a_name_that_is_no_text_finds_nothing(repo):
    assert "there is no item" in repo.refused("handoff", "new", "Half done", "--item", "task:abcd")
    assert repo.ao("handoff", "list", "--for", "\udcff").out == ""


def test_a_handoff_says_what_was_left_uncommitted(repo):
    assert "uncommitted" not in repo.ao("handoff", "new", "All is in").out
    repo.edit("src/a.txt", 1, "half")
    repo.write("src/new.txt", "half\n")
    repo.ao("handoff", "new", "Half done")
    assert "uncommitted: src/a.txt, src/new.txt, only in the work tree of ann@" in repo.ao("handoff", "show").out
