"""What is remembered of a search through history never changes an answer."""

from agentops.gate.published import is_published


def test_a_no_holds_only_for_the_history_that_was_searched(repo):
    def commit(text):
        repo.write("f", text)
        repo.sneak(text)
        return repo.git("rev-parse", "HEAD", "HEAD:f").split()

    first, old = commit("old")
    second, new = commit("new")
    third, newest = commit("newest")
    opened = repo.open()

    assert not is_published(opened, [first], "f", new)
    assert not is_published(opened, [first], "f", newest)
    assert is_published(opened, [second], "f", new)
    assert not is_published(opened, [second], "f", newest)
    assert is_published(opened, [third], "f", old)
    assert is_published(opened, [third], "f", newest)
    assert not is_published(opened, [first], "f", new)
    assert not is_published(opened, [third], "src/a.txt", old)
