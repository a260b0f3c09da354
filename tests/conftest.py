import os

import pytest
from hypothesis import HealthCheck, settings

from tests.world import World, isolated_environment

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def world(tmp_path_factory, monkeypatch):
    """A throw-away HOME and git configuration, for this process and for all that it starts."""
    folder = tmp_path_factory.mktemp("world").resolve()
    env = isolated_environment(folder / "home")
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder)
    return World(folder)


@pytest.fixture
def repo(world):
    """A repository that has adopted AgentOps, with no remote. It holds src/a.txt, src/b.txt and docs/guide.md."""
    return world.adopted()


@pytest.fixture
def ann(world):
    """Like `repo`, with main pushed to a bare `origin`. `world.clone("bob")` adds a teammate."""
    return world.team()
