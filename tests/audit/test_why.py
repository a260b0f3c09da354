import sys

from benchmarks.synth import synthesise

LESSON = "When you edit src/a.txt, keep line 1 short: the parser reads only 80 bytes"


def outline(branches):
    return [(b["type"], b.get("result"), *([outline(b["children"])] if "children" in b else [])) for b in branches]


def test_every_way_in_leads_to_the_same_tree(repo):
    item = repo.ao("item", "new", "--title", "Retries are missing", "--json").json["id"]
    intent = repo.intent("Add retries", "src", None, "--item", item)
    repo.edit("src/a.txt", 1, "wrong")
    repo.ao("validate", "--judge", "no", code=1)
    repo.edit("src/a.txt", 1, "right")
    verdict = repo.ao("validate", "--judge", "yes", "--json").json["id"]
    commit = repo.commit("Retry twice")
    learning = repo.ao("learn", LESSON, "--intent", intent, "--json").json["id"]

    story = [("verdict", "FAIL"), ("verdict", "PASS", [("commit", "judged")]), ("learning", None)]
    tree = [("item", "in_progress", [("intent", None, story)])]
    for target in (item, intent, verdict[:8], commit, learning, "src/a.txt"):
        assert outline(repo.ao("why", target, "--json").json["tree"]) == tree
    text = repo.ao("why", item).out
    assert text.startswith(f"item {item} in_progress: Retries are missing\n└─ intent {intent[:8]}: Add retries")
    assert f"   │  └─ commit {commit[:8]} judged: Retry twice" in text and LESSON in text
    assert "judge no failed c1: looked at it" in text


def test_a_verdict_finds_its_commits_after_a_split_and_a_rebase_on_another_branch(repo):
    repo.sh("git switch -qc topic")
    repo.edit("src/a.txt", 1, "a")
    repo.edit("src/b.txt", 1, "b")
    verdict = repo.judged()["id"]
    assert repo.ao("why", verdict, "--json").json["commits"] == []
    repo.sh("git commit -qm A src/a.txt && git commit -qam B && git switch -q main")
    repo.land("src/a.txt", 20, "Upstream")
    repo.sh("git rebase -q main topic && git switch -q main")

    (intent,) = repo.ao("why", verdict, "--json").json["tree"]
    landed = {each["id"]: each["result"] for each in intent["children"][0]["children"]}
    assert landed == {repo.git("rev-parse", "topic^"): "carried", repo.git("rev-parse", "topic"): "judged"}


def test_a_revocation_hangs_under_what_it_withdraws(repo):
    repo.edit("src/a.txt", 1, "new")
    waiver = repo.ao("waive", "-m", "Production is down", "--json").json["id"]
    repo.commit()
    assert outline(repo.ao("why", waiver, "--json").json["tree"]) == [("waiver", None, [("commit", "waived")])]

    revocation = repo.ao("revoke", waiver, "-m", "It was not", "--json").json["id"]
    for target in (revocation, "src/a.txt"):
        assert outline(repo.ao("why", target, "--json").json["tree"]) == [("waiver", None, [("revocation", None)])]
    assert "uncovered: waiver" in repo.ao("why", "HEAD").out


def test_a_busy_path_shows_its_newest_work_and_says_where_the_rest_is(repo):
    for number in range(4):
        repo.land("src/a.txt", 1, f"Take {number}")

    assert [each["subject"] for each in repo.ao("why", "src", "--json").json["intents"]] == [
        f"Take {number}" for number in (3, 2, 1)
    ]
    assert repo.ao("why", "src/a.txt").out.endswith("older events: ao log --path src/a.txt\n")


def test_a_busy_folder_and_a_quiet_one_both_show_their_newest_intents(repo):
    synthesise(repo.path, 300)

    for folder in ("src", "src/queue"):
        newest = list(dict.fromkeys(each["intent"] for each in repo.events("--path", folder)))[:3]
        assert [each["id"] for each in repo.ao("why", folder, "--json").json["intents"]] == newest


def test_a_slow_answer_is_remembered_until_an_event_bears_on_it(repo):
    def asked():
        ran = repo.run(sys.executable, "-I", "-X", "importtime", "-m", "agentops", "why", "src/a.txt", "--json")
        return ran.json["coverage"][0]["status"], "agentops.gate.carry" in ran.err

    repo.sh("git switch -qc topic")
    repo.land("src/a.txt", 1, "Topic")
    verdict = repo.events("--type", "verdict")[0]["id"]
    repo.sh("git switch -q main")
    repo.land("src/a.txt", 20, "Upstream")
    repo.sh("git rebase -q main topic")

    assert [asked(), asked()] == [("carried", True), ("carried", False)]
    repo.ao("handoff", "new", "Means nothing to the gate")
    assert asked() == ("carried", False)
    repo.write("src/other.txt", "Another path\n")
    repo.ao("waive", "-m", "Elsewhere")
    assert asked() == ("carried", False)
    repo.ao("revoke", verdict, "-m", "Wrong")
    assert [asked(), asked()] == [("uncovered", True), ("uncovered", False)]
    repo.ao("waive", "-m", "This very change", "--range", "main..topic")
    assert asked()[0] == "waived"


def test_a_line_leads_to_its_own_intent_through_a_squash_and_a_rename(repo):
    def asked(target, **options):
        trace = repo.ao("why", target, "--json", **options).json
        return [each["subject"] for each in trace["intents"]], [each["status"] for each in trace["coverage"]]

    repo.land("src/a.txt", 1, "First")
    repo.land("src/a.txt", 10, "Second")
    repo.sh("git reset -q --soft HEAD~2 && git commit -qm Squashed && git mv src/a.txt 'src/é\".txt'")
    repo.edit('src/é".txt', 20, "sneaked")
    repo.write(".git/ignored", repo.sneak())
    repo.git("config", "blame.ignoreRevsFile", ".git/ignored")

    assert asked('src/é".txt:1') == (["First"], ["judged"])
    assert asked('é".txt:10:7', cwd="src") == (["Second"], ["judged"])
    assert asked('src/é".txt:20') == ([], ["uncovered"])
    assert "has 30 lines, and no line 31" in repo.refused("why", 'src/é".txt:31')

    repo.edit("src/b.txt", 2, "Pending")
    repo.judged("Pending")
    assert repo.ao("why", "src/b.txt:2").out.startswith("src/b.txt:2: not committed\n  | Pending\n\nintent ")


def test_at_the_edge_of_a_shallow_clone_the_ledger_still_answers(world, ann):
    ann.land("src/a.txt", 1, "Early")
    ann.land("src/b.txt", 1, "Late")
    ann.git("push", "-q")
    clone = world.clone("shallow", "--depth=1")

    for target in ("src/a.txt", "src/a.txt:1"):
        text = clone.ao("why", target).out
        assert "last changed before this clone's history begins" in text
        assert ": Early" in text
        assert "git fetch --unshallow" in text
    assert "git fetch --unshallow" in clone.refused("why", "HEAD")


def test_the_root_folder_shows_work_and_no_bookkeeping(repo):
    repo.land("src/a.txt", 1, "Work")
    assert [each["type"] for each in repo.ao("why", ".", "--json").json["tree"]] == ["intent"]
