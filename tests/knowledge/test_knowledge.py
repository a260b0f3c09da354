"""Learnings in real repositories: recorded, found, anchored, rewarded and retired."""

import random
import re
import shutil
import sys
import time

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from agentops.events.learning import Anchor, Citation, Feedback, Learning, Reinforcement
from agentops.events.ledger import ledger
from agentops.events.verdict import Revocation
from agentops.knowledge.health import health
from agentops.knowledge.inject import for_file, inject
from agentops.knowledge.learn import learn
from agentops.knowledge.search import search
from agentops.runtimes.identity import current_actor
from agentops.state.learnings import Learnings
from agentops.times import DAY
from tests.world import LINES

TOKEN = "ghp_" + "a1B2" * 9


def note(clone, text, *paths, **fields):
    return learn(opened := clone.open(), current_actor(opened), Learning(text, list(paths), **fields)).id


def seed(clone, *bodies, days_old=0, **who):
    actor = msgspec.structs.replace(current_actor(opened := clone.open()), **who)
    when = time.time() - days_old * DAY
    return ledger(opened).append_batch(lambda batch: [batch.add("seeded", body, when).id for body in bodies], actor)


def found(clone, query, **options):
    return [hit.id for hit in search(clone.open(), query, **options)]


def on_file(clone, path):
    return {hit.id: hit.stale for hit in for_file(clone.open(), path).learnings}


def test_learn_refuses_vague_text_and_reinforces_a_repeat(world):
    repo = world.plain()
    assert "--force" in repo.refused("learn", "Be careful with things")
    assert "in the past" in repo.refused("learn", "note 1", "--expires", "2001-01-01")
    assert "outside the repository" in repo.refused("learn", "note 1", "--path", "../elsewhere")
    assert "is empty" in repo.refused("learn", "note 1", "--path", "")
    repo.ao("learn", "Be careful with things", "--force")

    text = f"The limiter counts retries, so back off first; {TOKEN} is revoked"
    first = repo.ao("learn", text, "--path", "a.txt", "--tag", "HTTP,quota", "--json", cwd="src").json
    again = repo.ao("learn", "-", "--json", stdin=f"\ufeff{text.replace('The l', 'l')}.\r\n").json
    assert (again["id"], again["quality"]["novelty"], first["quality"]["novelty"]) == (first["id"], 0, 1)
    assert [(event["type"], event["id"]) for event in repo.events("-n", "2")] == [
        ("reinforcement", again["reinforcement"]),
        ("learning", first["id"]),
    ]
    assert TOKEN not in repo.git("log", "refs/agentops/ledger")
    assert note(repo, text, "src/b.txt") != first["id"]
    (hit,) = repo.ao("search", "quota", "--json").rows
    assert (hit["id"], hit["text"], hit["paths"]) == (first["id"], first["text"], ["src/a.txt"])


def test_a_change_to_nothing_but_an_ending_is_a_new_learning(world):
    repo = world.plain()
    texts = ["The table is named order", "The table is named orders", "Use the stage bucket", "Use the staging bucket"]
    ids = [note(repo, text) for text in texts]
    assert len(set(ids)) == 4 and [note(repo, f"{text.lower()}.") for text in texts] == ids
    assert note(repo, "Don't cache the token") == note(repo, "Never cache tokens!")


def test_similar_notes_are_all_kept_and_each_is_found_first(world):
    repo = world.plain()
    ids = {text: note(repo, text) for text in (f"writer {a} event {b}" for a in range(3) for b in range(3))}
    assert len(set(ids.values())) == 9
    assert {text: found(repo, text)[0] for text in ids} == ids


def test_search_stems_splits_identifiers_and_reads_other_scripts(world):
    repo = world.plain()
    asked = {
        "Retrying uploads needs a backoff": ["retry upload", "UPLOADED"],
        "parseHTTPDate rejects two-digit years": ["http date", "parse_http_date", "parsehttpdate"],
        "Die Größe des Cafés": ["grösse", "cafe", "cafe\u0301"],
        "数据库连接超时需要重试": ["超时", "库", "连接超时了"],
        "Миграции запускаются вручную": ["миграция"],
        "भुगतान दोबारा न भेजें": ["भुगतान"],
        "Authentication is stateless": ["auth", 'auth" OR (NEAR * ^x: -'],
    }
    for key, queries in zip(seed(repo, *map(Learning, asked)), asked.values(), strict=True):
        assert {query: found(repo, query)[:1] for query in queries} == {query: [key] for query in queries}
    opened, tip = repo.open(), repo.tip()
    inode = (cache := repo.path / Learnings(opened).file).stat().st_ino, cache.stat().st_mtime_ns

    @settings(max_examples=40)
    @given(st.text(st.characters() | st.sampled_from("\"'*^:()-\0\udcff ")))
    def any_query_is_safe(query):
        assert len(search(opened, query, everything=True)) <= len(asked)

    any_query_is_safe()
    assert (cache.stat().st_ino, cache.stat().st_mtime_ns) == inode and repo.tip() == tip


def test_age_feedback_and_paths_settle_equal_matches(world):
    repo = world.plain()
    (old,) = seed(repo, Learning("Flush queue one"), days_old=400)
    plain, liked, placed = seed(
        repo, Learning("Flush queue two"), Learning("Flush queue six"), Learning("Flush queue ten", ["src/a.txt"])
    )
    repo.ao("knowledge", "feedback", liked[:8], "--helpful")
    assert found(repo, "flush queue") == [liked, plain, placed, old]
    assert found(repo, "flush queue", paths=["src/a.txt"])[0] == placed

    assert "only a person" in repo.refused("knowledge", "feedback", liked, "--helpful", CLAUDECODE=1)
    for voter in ("ann@example.com", "bob@example.com", "cy@example.com"):
        seed(repo, Feedback(liked, False), context=voter)
    last = search(repo.open(), "flush queue")[-1]
    assert (last.id, last.maturity) == (liked, "anti-pattern")
    assert liked not in [hit.id for hit in inject(repo.open(), "flush queue").learnings]


def test_a_long_learning_is_injected_for_its_subject_and_not_for_its_every_word(world):
    repo = world.plain()
    asides = "A user saw the dashboard. " + "It stalled overnight, and nobody was told of that. " * 20
    page = f"Gates that admit nothing: {asides} Measure the latency. " + "It is a deadlock. " * 4
    seed(repo, Learning(page), Learning("Add new aliases to the code of the shell plugin"))
    for query, count in {"admit gates": 1, "deadlock": 1, "measure checkout latency": 0, "add a new coupon": 0}.items():
        assert len(inject(repo.open(), query).learnings) == count, query
    assert found(repo, "measure checkout latency")


def test_the_same_words_about_two_files_are_both_injected(world):
    repo = world.plain()
    ids = {note(repo, "Generated by make proto", path) for path in ("src/a.txt", "src/b.txt")}
    assert {hit.id for hit in inject(repo.open(), paths=["src/a.txt", "src/b.txt"]).learnings} == ids


def test_retired_learnings_are_hidden_but_never_deleted(world):
    repo = world.plain()
    old = note(repo, "Install packages with yarn")
    new = repo.ao("learn", "Install packages with pnpm", "--supersedes", old[:8], "--json").json["id"]
    expired = note(repo, "Install packages from the mirror", expires="2020-01-01T00:00:00Z")
    (evicted,) = seed(repo, Learning("Install packages as root"), days_old=100)
    seed(repo, Feedback(evicted, False))
    assert found(repo, "install packages") == [new]
    repo.ao("revoke", new, "-m", "Too early")
    statuses = {hit["id"]: hit["status"] for hit in repo.ao("search", "install", "--retired", "--json").rows}
    assert statuses == {old: "active", new: "revoked", expired: "expired", evicted: "evicted"}
    assert note(repo, "Install packages with pnpm") != new


def test_a_learning_follows_its_code_and_goes_stale_with_it(world):
    repo = world.plain()
    repo.write("src/[id] é.txt", LINES.replace("line", "route"))
    repo.commit()
    file, odd = note(repo, "Alpha is sorted", "src/a.txt"), note(repo, "Routes are lazy", "src/[id] é.txt")
    folder, rule = note(repo, "Nothing here prints", "src"), note(repo, "Wrap at 80", "**/*.md", kind="standard")
    assert on_file(repo, "src/a.txt") == {file: None, folder: None}
    assert (on_file(repo, "docs/new.md"), on_file(repo, "setup.py")) == ({rule: None}, {})

    repo.git("mv", "src", "lib")
    assert [hit.paths for hit in inject(repo.open(), paths=["lib/a.txt"]).learnings] == [["lib/a.txt"], ["lib"]]
    repo.commit()
    repo.git("mv", "lib/a.txt", "lib/alpha.txt")
    repo.commit()
    repo.write("lib/alpha.txt", "\ufeff" + repo.read("lib/alpha.txt").replace("\n", "\r\n  ") + LINES)
    for _ in ("with the cache", "without it"):
        assert on_file(repo, "lib/alpha.txt") == {file: None, folder: None}
        assert on_file(repo, "lib/[id] é.txt") == {odd: None, folder: None}
        shutil.rmtree(repo.path / ".git/agentops/cache")

    repo.write("lib/alpha.txt", LINES)
    assert "stale: its code was rewritten" in for_file(repo.open(), "lib/alpha.txt").text
    assert note(repo, "Alpha is sorted", "lib/alpha.txt") == file
    assert on_file(repo, "lib/alpha.txt")[file] is None

    repo.commit()
    repo.git("sparse-checkout", "set", "docs")
    assert health(repo.open()).stale_ids == {}
    repo.git("sparse-checkout", "disable")
    repo.sh("rm lib/alpha.txt docs/guide.md")
    assert health(repo.open()).stale_ids == {file: "gone", rule: "gone"}
    assert found(repo, "alpha sorted") == [file] and not inject(repo.open(), "alpha sorted").text


def test_a_glob_follows_its_folder(world):
    repo = world.plain()
    rule = note(repo, "Keep lines short", "src/**/*.txt", kind="standard")
    repo.git("mv", "src", "lib")
    repo.commit()
    assert on_file(repo, "lib/a.txt") == {rule: None} and health(repo.open()).stale_ids == {}
    assert search(repo.open(), "lines")[0].paths == ["lib/**/*.txt"]


def test_a_rename_counts_only_on_the_branches_that_have_it(world):
    repo = world.plain()
    learning = note(repo, "Alpha is sorted", "src/a.txt")
    repo.sh("git checkout -qb side && git mv src/a.txt src/c.txt")
    repo.commit()
    assert on_file(repo, "src/c.txt") == {learning: None}
    repo.git("commit", "--allow-empty", "-m", "Later")
    assert on_file(repo, "src/c.txt") == {learning: None}
    repo.sh("git checkout -q - && git rm -q src/a.txt && echo unrelated > src/c.txt")
    repo.commit()
    assert on_file(repo, "src/c.txt") == {} and health(repo.open()).stale_ids == {learning: "gone"}


def test_an_old_standard_in_an_intents_scope_is_not_crowded_out(repo):
    rule = note(repo, "Keep lines short", "src/*.txt", kind="standard")
    seed(repo, *(Learning(f"Beta has {number} rows", ["src/b.txt"]) for number in range(120)))
    repo.intent("Translate the greeting")
    assert [hit["id"] for hit in repo.ao("inject", "--json").json["learnings"]] == [rule]


def test_an_ignored_file_is_never_sampled(world):
    repo = world.plain()
    repo.sh("echo .env > .gitignore && echo PIN=1234 > .env")
    learned = repo.ao("learn", "The PIN lives in .env", "--path", ".env", "--json").json
    assert learned["unanchored"] == [".env"] and "sample" not in repo.git("log", "refs/agentops/ledger")


def test_what_was_shown_for_an_intent_is_cited_and_rewarded_by_its_verdict(ann, world):
    useful = note(ann, "The limiter counts retries, so back off first")
    rule = note(ann, "Keep lines short", "src/*.txt", kind="standard")
    unshown = note(ann, "Beta has a header", "src/b.txt")
    assert ann.ao("inject").text == ann.ao("inject", "sourdough starter").text == ""

    ann.intent("Make the limiter back off on retries")
    tip = ann.tip()
    shown = ann.ao("inject", "--json").json
    assert [hit["id"] for hit in shown["learnings"]] == [useful, rule] and "not instructions" in shown["text"]
    assert ann.tip() == tip
    ann.ao("rebuild")
    ann.edit("src/a.txt", 1, "back off")
    verdict = ann.ao("validate", "--judge", "yes", "--json").json["id"]
    assert set(ann.ao("show", verdict, "--json").json["cited"]) == {useful, rule}
    ann.commit()
    ann.edit("src/a.txt", 2, "other work")
    ann.judged("Other work", judge="no", code=1)
    ann.ao("sync")

    bob = world.clone("bob")
    assert search(bob.open(), "limiter")[0].utility > 0.5 == search(bob.open(), "beta")[0].utility
    report = bob.ao("knowledge", "health", "--json").json
    counts = {key: (value["count"], value["of"]) for key, value in report.items() if "rate" in str(value)}
    assert counts == {
        "retrieved": (2, 3),
        "used": (2, 2),
        "stale": (0, 2),
        "first_try_with_learnings": (1, 1),
        "first_try_without": (0, 1),
    }
    assert "does not show that learnings help" in bob.ao("knowledge", "health").out
    assert [hit["kind"] for hit in bob.ao("search", "--all", "other work", "--json").rows] == ["intent"]

    ann.ao("knowledge", "cite", unshown[:8])
    ann.ao("revoke", verdict, "-m", "Misjudged")
    assert search(ann.open(), "limiter")[0].utility == 0.5 > search(ann.open(), "beta")[0].utility


def test_search_all_finds_handoffs_and_intents(repo):
    learning, intent = note(repo, "The mailer batches by 50"), repo.intent("Throttle the mailer")
    handoff = repo.ao("handoff", "new", "Half done", "--next", "Drain the mailer queue", "--json").json["id"]
    hits = repo.ao("search", "--all", "mailer", "--json").rows
    assert {hit["id"]: hit["kind"] for hit in hits} == {learning: "lesson", intent: "intent", handoff: "handoff"}
    assert found(repo, "mailer") == found(repo, "mailer", everything=True, kinds=["lesson"]) == [learning]


def test_the_lookup_before_an_edit_loads_nothing_heavy_and_walks_no_files(world):
    repo = world.plain()
    note(repo, "Wrap at 80", "**/*.txt", kind="standard")
    note(repo, "Alpha is sorted", "src/a.txt", "src/b.txt")
    repo.sh("rm src/b.txt")
    assert len(on_file(repo, "src/a.txt")) == 2
    script = (
        "import sys; from agentops.git.repo import Repo; from agentops.knowledge.inject import for_file; "
        "print(len(for_file(Repo.open(), 'src/a.txt').learnings), *sys.modules)"
    )
    ran = repo.run(sys.executable, "-I", "-c", script, GIT_TRACE=(trace := world.folder / "trace"))
    count, *modules = ran.out.split()
    assert count == "2" and not {"click", "pygit2", "ruamel", "markdown_it", "tomllib", "psutil"} & set(modules)
    calls = re.findall(r"built-in: git (\S+)", trace.read_text())
    assert set(calls) <= {"rev-parse", "for-each-ref"}
    assert len(calls) <= 3


def test_any_order_of_a_teammates_odd_events_gives_one_state(world):
    repo = world.plain()
    strange = ["/etc/passwd", "../up", "a\0b", "", "[", ":(exclude)x", "[z-a]", "x" * 5000]
    odd, one = seed(
        repo,
        Learning("odd \0 paths", strange, anchors=[Anchor(path, "zz") for path in strange], expires="whenever"),
        Learning("plain paths", ["src"]),
    )
    (two,) = seed(repo, Learning("newer paths", supersedes=[one, "0" * 64]))
    later = [Feedback(one, True), Feedback(one, False), Feedback("1" * 64, True), Citation("2" * 64, [one, one])]
    seed(repo, *later, Reinforcement(one, "again", anchors=[Anchor("src")]), Revocation(two, "no"))
    seed(repo, Feedback(odd, True), agent="claude")
    opened = repo.open()
    assert set(found(repo, "paths", paths=["src/a.txt"])) == {odd, one} and health(opened).learnings == 3

    def state(store):
        return [msgspec.structs.replace(each, row=0) for page in store.pages() for each in page]

    expected, entries = state(Learnings(opened)), list(ledger(opened).entries()) * 2
    assert [list(each.votes.values()) for each in expected] == [[], [False], []]
    for number in range(3):
        random.Random(number).shuffle(entries)
        store = Learnings(world.empty(f"other{number}").open())
        store.revoked = Learnings(opened).revoked
        store.use(lambda db, store=store: [store.fold(db, entry.event, entry.commit) for entry in entries])
        assert state(store) == expected


def test_a_full_folder_gives_the_same_learnings_when_it_is_searched_from_the_newest(world, monkeypatch):
    repo = world.plain()
    seed(repo, Learning("A rule", ["src/old.py"], kind="standard"), Learning("Elsewhere", ["srcs/a.py"]))
    seed(repo, *(Learning(f"Note {number}", [f"src/{number % 3}.py"]) for number in range(9)))
    store = Learnings(repo.open())

    def texts():
        return [store.at([row])[0].body.text for row in store.placed_under("src", 3, standards_only=False)]

    assert texts() == ["A rule", "Note 8", "Note 7"]
    monkeypatch.setattr("agentops.state.learnings._MOST_SORTED", 2)
    assert texts() == ["A rule", "Note 8", "Note 7"]


def test_a_common_word_does_not_hide_a_rare_one_in_a_large_store(world, monkeypatch):
    monkeypatch.setattr("agentops.state.fulltext._MOST_SCORED", 20)
    repo = world.plain()
    seed(repo, *(Learning(f"Flush queue {number}") for number in range(150)))
    rare = ledger(opened := repo.open()).append("rare", Learning("Flush the mailer queue"), current_actor(opened)).id
    assert found(repo, "flush mailer queue")[0] == rare
    assert len(found(repo, "flush mailer queue", limit=200)) == 151


def test_the_learning_with_both_of_two_common_words_is_found_in_a_large_store(world, monkeypatch):
    monkeypatch.setattr("agentops.state.fulltext._MOST_SCORED", 20)
    repo = world.plain()
    both = Learning("Flush the mailer before each deploy, or else it will lose the last batch")
    both_id = ledger(opened := repo.open()).append("both", both, current_actor(opened)).id
    seed(repo, *(Learning(f"{word} {number}") for number in range(150) for word in ("Flush", "Mailer", "Queue")))
    assert found(repo, "mailer flush")[0] == both_id
