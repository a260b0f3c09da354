"""What a file is for, as far as its name tells."""

import os
import re

from agentops.paths import Patterns


def _anywhere(*names: str) -> list[str]:
    return [f"**/{name}" for name in names]


_PROSE_NAME = re.compile(
    r"(?i).+\.(md|markdown|rst|adoc|asciidoc)"
    r"|(readme|licen[cs]e|copying|notice|authors|contributors|changelog|changes|history|news)([-_]\w+)?(\.txt)?"
)
_ABOUT_THE_PROJECT = re.compile(r"(?i)readme|changelog|changes|history|news|todo|notes|summary|fix|implementation")
_PROSE_IN_DOCS = re.compile(r"(?i)(?!requirements|constraints).+\.(txt|mdx|png|jpe?g|gif|svg|webp|ico|pdf|css)")
_DOCS = Patterns(["docs", "doc", "documentation", "media", *_anywhere("docs/**"), "changelog.d", "newsfragments"])
# A program reads the Markdown in these folders, so it is part of its behaviour.
_READ_BY_PROGRAMS = Patterns(_anywhere("templates/**", "prompts/**", "fixtures/**", "testdata/**"))

_NOT_THE_PRODUCT = Patterns(
    [
        *("docs", "doc", "documentation", "example", "bench", "benchmark", "demo", "test-d"),
        *_anywhere("examples/**", "benchmarks/**", "benches/**", "docs/conf.py"),
    ]
)
_SOURCE_FOLDERS = Patterns(["src", "lib", "source"])

_MANIFESTS = Patterns(
    _anywhere(
        *("pyproject.toml", "setup.cfg", "setup.py", "MANIFEST.in", "Pipfile", "environment.y*ml"),
        *("*requirements*.txt", "*requirements*.in", "constraints*.txt", "requirements/*.txt", "requirements/*.in"),
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml"),
        *("go.mod", "go.sum", "go.work", "go.work.sum", "Cargo.toml", "Gemfile", "composer.json", "pom.xml"),
        *("*.lock", "bun.lockb", "VERSION", "VERSION.txt", "version.txt", "CITATION.cff"),
    )
)
_TOOL_SETTINGS = Patterns(
    [
        *(".github", ".devcontainer", ".vscode", ".idea", ".config", "renovate.json", "codecov.yml", "mkdocs.yml"),
        *_anywhere(".gitignore", ".gitattributes", ".editorconfig", ".dockerignore", ".mailmap", ".git-blame-*"),
        *_anywhere(".npmrc", ".npmignore", ".nvmrc", ".*-version", ".tool-versions", "rust-toolchain*", "py.typed"),
        *_anywhere("tox.ini", "noxfile.py", "pytest.ini", "mypy.ini", ".flake8", "*ruff.toml", ".coveragerc"),
        *_anywhere(".pylintrc", ".readthedocs.y*ml", ".codecov.yml", ".golangci.*", ".goreleaser.*"),
        *_anywhere("*rustfmt.toml", "*clippy.toml", "deny.toml", "tsconfig*.json", "biome.json*"),
        *_anywhere(".eslint*", ".prettier*", "eslint.config.*", "prettier.config.*", "xo.config.*"),
        *_anywhere("jest.config.*", "vitest.config.*", "ava.config.*", ".mocharc.*"),
    ]
)
_CONTROLS = Patterns(
    [
        *(".github/workflows", ".github/actions", ".github/hooks", ".gitlab-ci.yml", ".gitlab/ci", ".circleci"),
        *(".travis.yml", ".buildkite", "Jenkinsfile", "azure-pipelines.y*ml", "bitbucket-pipelines.yml"),
        *(".gitea/workflows", ".forgejo/workflows", ".woodpecker*", *_anywhere("CODEOWNERS")),
        *(".pre-commit-config.y*ml", "prek.toml", "lefthook*.y*ml", ".lefthook*", ".husky", ".githooks"),
        *(".beads/hooks", ".lintstagedrc*", "lint-staged.config.*"),
        *(".claude", ".codex", ".cursor", ".gemini", ".opencode", "opencode.json*", ".mcp.json"),
    ]
)
# Runners load these for every test, without any test importing them.
_LOADED_BY_RUNNERS = Patterns(
    _anywhere(
        *("conftest.py", "sitecustomize.py", "usercustomize.py", "__mocks__/**", "__snapshots__/**"),
        *("jest.setup.*", "vitest.setup.*", "setupTests.*"),
    )
)


def is_prose(path: str) -> bool:
    name = os.path.basename(path)
    if path in _DOCS:
        return bool(_PROSE_NAME.fullmatch(name) or _PROSE_IN_DOCS.fullmatch(name))
    if path in _READ_BY_PROGRAMS:
        return False
    return bool(_PROSE_NAME.fullmatch(name))


def describes_the_project(path: str) -> bool:
    """A README, a changelog or a page of the docs. Other prose, such as a skill or a rule, may be work in itself."""
    return path in _DOCS or bool(_ABOUT_THE_PROJECT.match(os.path.basename(path)))


def is_upkeep(path: str) -> bool:
    """Manifests, lock files, tools' settings, examples and benchmarks: nothing that the product itself runs."""
    if path in _MANIFESTS or path in _TOOL_SETTINGS or path in _CONTROLS:
        return True
    return is_beside_the_product(path)


def is_beside_the_product(path: str) -> bool:
    """Docs, examples and benchmarks."""
    return path in _NOT_THE_PRODUCT and path not in _SOURCE_FOLDERS


def controls_the_gate(path: str) -> bool:
    """Hooks, agents' settings and CI workflows."""
    return path in _CONTROLS and not is_prose(path)


def is_loaded_by_runners(path: str) -> bool:
    return path in _LOADED_BY_RUNNERS
