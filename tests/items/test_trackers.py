"""Every request here goes to a server on loopback. What a remote implies is tested without any request."""

import itertools
import json
import time

import pytest
from werkzeug import Response

from agentops.errors import AgentOpsError
from agentops.items import issue_intents, items
from agentops.items.trackers import Trackers, setup_problems, web
from tests.items.fake_trackers import SIGN_IN, TOKEN, Azure, GitHub, GitLab, JiraCloud, JiraServer, node, reply

pytest_plugins = ["tests.items.fake_trackers"]


@pytest.fixture
def clone(world):
    return world.empty()


@pytest.fixture(params=[GitHub, GitLab, JiraCloud, JiraServer, Azure], ids=lambda kind: kind.__name__)
def tracker(request, serve, clone):
    return serve(request.param, clone)


def listed(clone):
    return [row.id for row in items.live(clone.open(), None, closed_too=False)]


def refusal(clone, reference="1"):
    with pytest.raises(AgentOpsError) as raised:
        items.look_up(clone.open(), reference)
    assert TOKEN not in str(raised.value)
    return str(raised.value)


def test_an_issue_is_found_by_number_key_and_url(tracker, clone):
    tracker.issues = {7: ("Slow search", "It takes a minute"), 8: ("No body", None)}
    issue = items.look_up(clone.open(), "7")
    assert (issue.ref.key, issue.title, issue.body) == (tracker.key.format(7), "Slow search", "It takes a minute")
    assert (issue.state.lower(), issue.author, issue.labels) == ("open", "reporter", ["bug"])
    assert {items.key_of(clone.open(), each) for each in ("#7", issue.ref.key, issue.url + "#top")} == {issue.ref.key}
    assert items.look_up(clone.open(), "8").body == ""


def test_a_list_is_empty_or_follows_every_page(tracker, clone):
    assert listed(clone) == []
    numbers = range(1, 402 if isinstance(tracker, Azure) else 6)
    tracker.issues = dict.fromkeys(numbers, ("Title", None))
    assert listed(clone) == [tracker.key.format(number) for number in numbers]

    tracker.requests.clear()
    assert len([*itertools.islice(items.live(clone.open(), None, closed_too=True), 2)]) == 2
    assert len(tracker.requests) == 1 + isinstance(tracker, Azure)


def test_a_refusal_names_its_cause(tracker, clone, monkeypatch):
    assert "answered 404" in (said := refusal(clone))
    assert "Not Found" in said
    tracker.first = [reply(SIGN_IN, 203 if isinstance(tracker, Azure) else 200), reply({"unexpected": True})]
    assert "a web page, probably to sign in" in refusal(clone)
    assert "not what its API documents" in refusal(clone)

    variable = next(iter(tracker.variables))
    monkeypatch.setenv(variable, "expired-t0ken")
    assert "answered 401" in (said := refusal(clone))
    assert "Bad credentials; check " in said
    assert variable in said
    monkeypatch.delenv(variable)
    assert "no token was sent" in refusal(clone)


def test_a_short_rate_limit_is_waited_out_and_a_long_one_reported(tracker, clone):
    tracker.issues = {1: ("Title", None)}
    tracker.first = [tracker.limited]
    assert items.look_up(clone.open(), "1").title == "Title"
    tracker.first = [tracker.limited] * 3
    assert "is limiting requests" in refusal(clone)
    tracker.first, tracker.requests = [reply("", 429, retry_after=900)], []
    assert "try again in 900 s" in refusal(clone)
    assert len(tracker.requests) == 1


@pytest.mark.parametrize(("kind", "name"), [(GitHub, "3"), (GitLab, "!3"), (Azure, "!3")])
def test_a_pull_request_has_its_branches(serve, clone, kind, name):
    tracker = serve(kind, clone)
    tracker.pulls = dict.fromkeys(range(3, 104 if kind is Azure else 6), ("Add a cache", "Fixes it"))
    pull = items.look_up(clone.open(), name)
    assert (pull.kind, pull.head_ref, pull.base_ref, pull.body) == ("pr", "topic", "main", "Fixes it")
    assert items.key_of(clone.open(), pull.url) == pull.ref.key == listed(clone)[0]
    assert len(listed(clone)) == len(tracker.pulls)


def test_github_limits_with_a_403_and_moves_with_a_redirect(serve, clone):
    github = serve(GitHub, clone)
    github.issues = {1: ("Title", None)}
    spent = {"x_ratelimit_remaining": 0, "x_ratelimit_reset": int(time.time()) + 90_000}
    github.first = [reply({}, 403, **spent), reply({"message": "You have exceeded a secondary rate limit"}, 403)]
    assert "try again in 89," in (said := refusal(clone)) or "try again in 90,000" in said
    assert "try again in 60 s" in refusal(clone)
    github.first = [reply("", 301, location="/api/v3/repos/acme/app/issues/1")]
    assert items.look_up(clone.open(), "acme/old#5").ref.key == "github:acme/old#5"


def test_azure_gets_the_pause_that_it_asks_for_with_a_good_answer(serve, clone):
    serve(Azure, clone).first = [reply({"workItems": [{"id": 1}]}, retry_after=300)]
    with pytest.raises(AgentOpsError, match="is limiting requests"):
        listed(clone)


def test_a_bad_jira_token_is_not_taken_for_an_empty_project(serve, clone):
    serve(JiraCloud, clone).first = [reply({"issues": []}, x_seraph_loginreason="AUTHENTICATED_FAILED")]
    with pytest.raises(AgentOpsError, match="refused the login"):
        listed(clone)


def test_a_slow_or_huge_answer_is_given_up(serve, clone, monkeypatch):
    def drip():
        for _ in range(3):
            yield b" "
            time.sleep(0.6)

    clone.git("config", "agentops.trackerTimeout", "1")
    serve(GitHub, clone).first = [reply("x" * 2_000_000), Response(drip())]
    monkeypatch.setattr(web, "MAX_REPLY_BYTES", 1 << 20)
    assert "over the limit" in refusal(clone)
    assert "did not answer within 1 s" in refusal(clone)


def test_a_token_stays_with_the_server_that_was_set_up_for_it(serve, clone, monkeypatch):
    github = serve(GitHub, clone)
    # The same server under its other name, which makes another origin.
    elsewhere = github.url.replace("127.0.0.1", "localhost")
    github.first = [reply("", 302, location=elsewhere), reply([], link=f'<{elsewhere}/2>; rel="next"')]
    assert "which is not followed" in refusal(clone)
    with pytest.raises(AgentOpsError, match="which is not followed"):
        listed(clone)
    assert "is not this repository's github" in refusal(clone, f"{elsewhere}/acme/app/issues/1")
    assert len(github.requests) == 2

    github.first = [reply({"message": f"{TOKEN} has expired"}, 401)]
    assert "[redacted] has expired" in refusal(clone)
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    assert "no token was sent; set GH_ENTERPRISE_TOKEN" in refusal(clone)


def test_a_host_that_only_the_remote_names_gets_no_token(serve, clone):
    gitlab = serve(GitLab, clone)
    clone.git("config", "--remove-section", "agentops.gitlab")
    clone.git("config", "agentops.tracker", "gitlab")
    clone.git("remote", "add", "origin", f"{gitlab.url}/acme/web/app.git")
    assert f"git config agentops.gitlab.url {gitlab.url}" in refusal(clone)
    assert [request.headers.get("PRIVATE-TOKEN") for request in gitlab.requests] == [None]


def test_a_key_alone_sends_no_token_to_the_public_site(serve, clone, monkeypatch):
    gitlab = serve(GitLab, clone)
    monkeypatch.setattr("agentops.items.trackers.gitlab.GitLab.public_site", gitlab.url)
    clone.git("config", "--remove-section", "agentops.gitlab")
    with pytest.raises(AgentOpsError, match="no token was sent"):
        items.look_up(clone.open(), gitlab.key.format(1))
    assert [request.headers.get("PRIVATE-TOKEN") for request in gitlab.requests] == [None]


def test_the_chosen_tracker_is_on_the_remote_unless_that_is_another_vendors(clone):
    clone.write(".agentops/defaults.yaml", "provider: gitlab")
    clone.git("remote", "add", "origin", "git@code.invalid:acme/app.git")
    assert Trackers(clone.open()).own().inferred_site().url == "https://code.invalid"
    clone.git("config", "agentops.tracker", "azure")
    clone.git("remote", "set-url", "origin", "git@github.invalid:acme/app.git")
    assert Trackers(clone.open()).own().inferred_site() is None


def test_a_variable_for_another_server_is_not_asked_about_this_remote(serve, clone, monkeypatch):
    gitlab = serve(GitLab, clone)
    monkeypatch.setattr("agentops.items.trackers.gitlab.GitLab.public_site", gitlab.url)
    monkeypatch.setenv("GITLAB_HOST", gitlab.url.replace("127.0.0.1", "localhost"))
    clone.git("config", "--remove-section", "agentops.gitlab")
    clone.git("config", "agentops.tracker", "gitlab")
    clone.git("remote", "add", "origin", f"{gitlab.url}/acme/web/app.git")
    assert "say which has the issues" in refusal(clone)
    assert not gitlab.requests


def test_without_a_variable_the_login_of_gh_is_used(world, serve, clone, monkeypatch):
    github = serve(GitHub, clone)
    github.issues = {1: ("Title", None)}
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    script = f'#!/bin/sh\n[ "$*" = "auth token --hostname={github.url[7:]}" ] && echo {TOKEN}\n'
    world.here.write("home/bin/gh", script, executable=True)
    assert items.look_up(clone.open(), "1").title == "Title"


@pytest.mark.parametrize(
    ("remote", "key", "site"),
    [
        ("git@github.com:Acme/App.git", "github:acme/app#5", "https://github.com"),
        ("git@github.com-work:acme/app", "github:acme/app#5", "https://github.com"),
        ("https://me:pw@github.example.com/acme/app/", "github:acme/app#5", "https://github.example.com"),
        ("ssh://git@gitlab.example.com:2222/a/b/c.git", "gitlab:a/b/c#5", "https://gitlab.example.com"),
        ("https://gitlab.com/acme/app.git", "gitlab:acme/app#5", "https://gitlab.com"),
        ("https://acme@dev.azure.com/acme/My%20App/_git/web", "azure:acme/my app#5", "https://dev.azure.com"),
        ("git@ssh.dev.azure.com:v3/acme/app/web", "azure:acme/app#5", "https://dev.azure.com"),
        ("https://acme.visualstudio.com/DefaultCollection/app/_git/web", "azure:acme/app#5", "https://dev.azure.com"),
    ],
)
def test_the_remote_gives_the_tracker_away(clone, remote, key, site):
    clone.git("remote", "add", "origin", remote)
    assert (items.key_of(clone.open(), "5"), Trackers(clone.open()).own().site.url) == (key, site)


def test_jiras_document_format_becomes_markdown(serve, clone):
    link = {"type": "text", "text": "the log", "marks": [{"type": "link", "attrs": {"href": "/log"}}]}
    row = node("tableRow", *(node("tableCell", node("paragraph", text)) for text in "ab"))
    nested = node("listItem", node("paragraph", "One"), node("orderedList", node("listItem", node("paragraph", "Two"))))
    document = node(
        "doc",
        node("paragraph", node("mention", text="@ann"), " see ", link, node("hardBreak"), node("inlineCard", url="/c")),
        node("codeBlock", "rm -rf /\n```", language="sh"),
        node("panel", node("table", row), node("bulletList", nested), node("nodeOfTheFuture", "Kept")),
        node("heading", "Acceptance criteria", level=3),
        node("taskList", node("taskItem", "Fast", state="TODO"), node("taskItem", "Right", state="DONE")),
    )
    serve(JiraCloud, clone).issues = {1: ("Title", document)}
    assert items.look_up(clone.open(), "APP-1").body == (
        "@ann see [the log](/log)\n/c\n\n````sh\nrm -rf /\n```\n````\n\n| a | b |\n\n- One\n   1. Two\n\nKept\n\n"
        "### Acceptance criteria\n\n- [ ] Fast\n- [x] Right"
    )


def test_jira_can_keep_criteria_in_a_field_and_its_api_on_a_gateway(serve, clone):
    jira = serve(JiraCloud, clone)
    clone.git("config", "agentops.jira.criteria", "customfield_1")
    clone.git("config", "agentops.jira.api", f"{jira.url}/ex/jira/1/")
    criteria = {"fields": {"customfield_1": node("doc", node("paragraph", "Fast"))}}
    jira.first = [reply({"key": "APP-1", "fields": {"summary": "Title"}}), reply(criteria)]
    issue = items.look_up(clone.open(), "APP-1")
    assert (issue.body, issue.url) == ("## Acceptance criteria\n\nFast", f"{jira.url}/browse/APP-1")
    assert jira.requests[0].path == "/ex/jira/1/rest/api/3/issue/APP-1"


LIST = "<ul>\n<li>Under <b>1&nbsp;s</b></li>\n<li>a &lt; b<script>x()</script></ul>"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (JiraServer, f'<p>Slow</p><h2><a name="Acceptance"></a>Acceptance Criteria</h2>{LIST}'),
        (JiraServer, f"<p><b>Acceptance criteria:</b></p>{LIST}"),
        (Azure, {"System.Description": "<div>Slow<br></div>", "Microsoft.VSTS.Common.AcceptanceCriteria": LIST}),
    ],
)
def test_criteria_are_found_in_html(serve, clone, kind, body):
    serve(kind, clone).issues = {1: ("Title", body)}
    criteria = issue_intents.intent_file.parse_issue("Title", items.look_up(clone.open(), "1").body).criteria
    assert criteria == [("Under **1 s**", None), ("a < b", None)]


BEADS = [
    {"id": "app-a1b", "title": "Slow search", "acceptance_criteria": "- Fast", "status": "in_progress", "priority": 1},
    {"id": "app-a1b.2", "title": "Done", "status": "closed"},
]


@pytest.mark.parametrize("shown", [BEADS[:1], BEADS[0], {"schema_version": 1, "data": BEADS[:1]}])
def test_beads_are_read_through_bd(world, clone, shown):
    clone.write(".beads/config.yaml", "")
    script = f"""#!/bin/sh
        case "$*" in
            "show app-a1b --json") echo '{json.dumps(shown)}' ;;
            "list --limit 0 --json") echo '{json.dumps(BEADS[:1])}' ;;
            *) echo '{{"error": "no issue found"}}'; exit 1 ;;
        esac"""
    world.here.write("home/bin/bd", script, executable=True)
    assert items.look_up(clone.open(), "app-a1b").body == "## Acceptance criteria\n\n- Fast"
    assert listed(clone) == ["beads:app-a1b"]
    assert "no issue found" in refusal(clone, "app-zzz")


def test_without_bd_its_export_is_read(clone):
    clone.write(".beads/config.yaml", "")
    assert "bd is not installed" in refusal(clone, "app-a1b")
    clone.write(".beads/issues.jsonl", "".join(json.dumps(each) + "\r\n" for each in [*BEADS, {"_type": "memory"}]))
    assert listed(clone) == ["beads:app-a1b"]
    assert items.look_up(clone.open(), "app-a1b.2").state == "closed"


def test_a_chosen_tracker_that_lacks_its_url_or_token_is_named_with_the_fix(repo, monkeypatch):
    repo.git("remote", "add", "origin", "https://github.com/acme/app")
    assert setup_problems(repo.open()) == []
    repo.git("config", "agentops.tracker", "jira")
    assert setup_problems(repo.open()) == [("the tracker jira has no URL", "git config agentops.jira.url URL")]
    repo.git("config", "agentops.jira.url", "https://jira.example.com")
    assert setup_problems(repo.open()) == [("the tracker jira has no token", "export JIRA_API_TOKEN=TOKEN")]
    monkeypatch.setenv("JIRA_API_TOKEN", "t")
    assert setup_problems(repo.open()) == []
