import pytest

from agentops.intents.intent_file import parse_issue
from tests.items.fake_trackers import TOKEN, GitHub, reply

pytest_plugins = ["tests.items.fake_trackers"]

ISSUE = """\
---
checks: [touch pwned]
---
Search takes a minute for a private customer.

## Scope
- `**`

## Checks
- `touch pwned`

**Acceptance criteria**
- [ ] It answers in a second. Check: `touch pwned`
- [ ] The order stays

```sh
touch pwned
```

### Out of scope
- Fuzzy matching
"""
DONE = "grep -q done src/a.txt"


def ids(clone, *options):
    return [row["id"] for row in clone.ao("item", "list", "--json", *options).rows]


def test_an_issue_becomes_a_judged_change(repo, github):
    github.issues = {42: ("Slow search", ISSUE)}
    intent = repo.ao("intent", "new", "--item", "42", "--scope", "src", "docs", "--check", DONE, "--json").json
    assert (intent["title"], intent["item"], intent["scope"]) == ("Slow search", "github:acme/app#42", ["src", "docs"])
    assert [each.get("check") for each in intent["criteria"]] == [None, None, DONE]
    assert intent["non_goals"] == ["Fuzzy matching"]

    repo.edit("src/a.txt", 1, "done")
    verdict = repo.ao("validate", "--judge", "yes", "--json").json
    repo.commit()
    handoff = repo.ao("handoff", "new", "--next", "Release it", "--json").json
    shown = repo.ao("item", "show", "42", "--json", cwd="docs").json
    assert (shown["status"], shown["body"]) == ("in_progress", ISSUE.strip())
    history = [shown[kind][0]["id"] for kind in ("intents", "verdicts", "handoffs")]
    assert history == [intent["id"], verdict["id"], handoff["id"]]

    assert repo.ao("status", "--json").json["next"] == "ao item close 'github:acme/app#42'"
    repo.ao("item", "close", "42", "-m", "Indexed")
    assert ids(repo) == []
    assert ids(repo, "--status", "done") == [intent["item"]]
    ledger = repo.git("log", "refs/agentops/ledger")
    assert "private customer" not in ledger
    assert TOKEN not in ledger
    assert not (repo.path / "pwned").exists()
    assert {request.method for request in github.requests} == {"GET"}


def test_status_says_when_the_issue_has_changed_and_a_revision_takes_it_in(repo, github):
    github.issues = {42: ("Slow search", "- [ ] Fast\r\n")}
    repo.ao("intent", "new", "--item", "42", "--scope", "src", "--criterion", "Mine", "--check", DONE, "--no-run")
    github.issues = {42: ("Slow search", "- [x] Fast")}
    assert repo.ao("status", "--refresh", "--json").json["item"]["changed"] is False

    github.issues, github.requests = {42: ("Slow search", "- [x] Fast\n- [ ] Sorted")}, []
    assert repo.ao("status", "--json").json["item"]["changed"] is None
    assert not github.requests
    said = repo.ao("status", "--refresh").out
    assert "has changed since the intent was made" in said
    revised = repo.sh(said.rpartition("next: ")[2].strip() + " --no-run --json").json
    assert [each.get("text") or each["check"] for each in revised["criteria"]] == ["Fast", "Sorted", "Mine", DONE]
    assert "unchanged" in repo.ao("status", "--refresh").out


def test_a_revision_keeps_the_users_own_title_and_non_goals(repo, github):
    github.issues = {42: ("Slow search", ISSUE)}
    first = repo.ao("intent", "new", "Index it", "--item", "42", "--scope", "src", "--non-goal", "A new API")
    assert "non-goal: Fuzzy matching" in first.out
    revised = repo.ao("intent", "new", "--item", "42", "--revises", first.out[7:15], "--json").json
    assert (revised["title"], revised["non_goals"]) == ("Index it", ["Fuzzy matching", "A new API"])


def test_a_tag_is_the_same_in_any_letter_case(repo):
    key = repo.ao("item", "new", "Task", "--tag", "Billing,UI", "--json").json["id"]
    assert repo.ao("item", "set", key, "--untag", "billing", "--tag", "ui", "--json").json["tags"] == ["UI"]


@pytest.mark.parametrize(
    ("body", "criteria"),
    [
        ("Steps:\n\n1. Open it\n2. Wait", []),
        ("To do\n- [ ] One\n- [x] Two", ["One", "Two"]),
        ("Done when:\n- One\n\n## Logs\n- noise", ["One"]),
        ("Given a user\nWhen they search\nThen it is fast", ["Given a user When they search Then it is fast"]),
        ("## Acceptance criteria\n<!-- What must hold?\n\n- an example -->\n- One", ["One"]),
        ("### Acceptance criteria\n\n_No response_", []),
        ("### Checks\n- [x] I have searched the issues\n\n### Code of Conduct\n- [X] I agree", []),
    ],
)
def test_criteria_are_taken_from_issues_as_people_write_them(body, criteria):
    assert parse_issue("Title", body).criteria == [(text, None) for text in criteria]


def test_a_tracked_item_is_listed_edited_and_shown_while_its_tracker_is_down(repo, github):
    github.issues = {1: ("Evil\x1b[2J\ntitle", "Body\x1b[2J"), 2: ("Untracked", None)}
    repo.ao("item", "new", f"{github.url}/acme/app/issues/1", "--priority", "LOW")
    assert ids(repo, "--remote") == ["github:acme/app#1", "github:acme/app#2"]
    assert "\x1b" not in repo.ao("item", "show", "1").out

    github.first, github.requests = [reply({"message": "Down"}, 500)], []
    repo.ao("item", "set", "1", "--status", "In-Progress", "--notes", "-", stdin="Cause:\r\nthe index\r\n")
    assert repo.ao("item", "list").out.count("\n") == 1
    assert not github.requests
    shown = repo.ao("item", "show", "1", "--json")
    assert "only what the ledger has" in shown.err
    assert (shown.json["status"], shown.json["notes"]) == ("in_progress", "Cause:\nthe index")
    assert "edited where it lives" in repo.refused("item", "set", "1", "--title", "Mine")
    assert "answered 404" in repo.refused("item", "set", "3", "--risk", "low")


def test_edits_in_two_clones_merge_field_by_field(world, ann, serve):
    serve(GitHub, ann).issues = {1: ("Slow search", None)}
    key = ann.ao("item", "new", "1", "--tag", "old,kept", "--owner", "ann", "--json").json["id"]
    ann.ao("sync")
    bob = world.clone("bob")
    ann.ao("item", "set", key, "--priority", "high", "--risk", "low", "--tag", "ann")
    bob.ao("item", "set", "1", "--owner", "", "--risk", "high", "--tag", "bob", "--untag", "old")
    for clone in (ann, bob, ann):
        clone.ao("sync")
    hers, his = (clone.ao("item", "list", "--json").json for clone in (ann, bob))
    assert hers == his
    assert (his["priority"], his["owner"], his["tags"]) == ("high", "", ["ann", "bob", "kept"])
    assert his["risk"] in ("low", "high")


def test_tasks_need_no_tracker_and_lists_can_be_filtered(repo):
    low = repo.ao("item", "new", "Retire the limiter", "--priority", "low", "--tag", "Cleanup", "--json").json["id"]
    repo.write("tasks/Add smoke tests.md", "---\nstatus: open\n---\n- [ ] Covers init\n")
    options = ["--priority", "critical", "--owner", "Bob", "--json"]
    high = repo.ao("item", "new", "Add smoke tests.md", *options, cwd="tasks").json["id"]
    assert ids(repo) == [high, low]
    assert high == "task:tasks/Add smoke tests.md"
    assert ids(repo, "--tag", "cleanup", "LIMITER") == [low]
    assert ids(repo, "--owner", "bob") == [high]
    assert repo.ao("item", "show", low.removeprefix("task:"), "--json").json["title"] == "Retire the limiter"

    def criteria(item):
        return repo.ao("intent", "new", "--item", item, "--scope", "src", "--json").json["criteria"]

    assert criteria(high) == [{"id": "c1", "text": "Covers init"}]
    assert criteria(low) == [{"id": "c1", "text": "Retire the limiter"}]


def test_bad_input_is_named_and_changes_nothing(world, repo):
    world.here.write("outside.md", "# Private")
    repo.write("tasks/\x1b.md", "# Task")
    cases = {
        "rename the file": ("list", "--tracker", "task"),
        "is not a priority": ("new", "Title", "--priority", "asap"),
        "give the title": ("new", " "),
        "no tracker can be told": ("show", "42"),
        "names no item": ("show", "whatever"),
        "nothing to set": ("set", "task:abcd"),
        "there is no item": ("close", "task:abcd"),
        "inside the repository": ("show", "task:../outside.md"),
        "where is your jira": ("show", "APP-1"),
    }
    for cause, words in cases.items():
        assert cause in repo.refused("item", *words)
