from agentops.state import validity


def test_the_answers_stay_the_same_when_many_are_asked_for(repo, monkeypatch):
    monkeypatch.setattr(validity, "_LOOKUPS_BEFORE_LISTING", 50)
    repo.edit("src/a.txt", 1, "first")
    revoked = repo.judged()["id"]
    repo.ao("revoke", revoked, "-m", "Wrong")
    repo.edit("src/a.txt", 1, "second")
    counting = repo.judged()["id"]
    repo.edit("src/a.txt", 1, "third")
    voided = repo.judged()["id"]
    repo.judged(judge="no", code=1)
    with validity.in_force(repo.open()) as in_force:
        for _ in range(40):
            assert [in_force.lapse(each) for each in (revoked, counting, voided)] == ["revoked", None, "voided"]
