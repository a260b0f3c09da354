"""What the trackers on the web share: finding their site, and deciding whether it gets a token."""

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from agentops.items.trackers.base import Tracker, TrackerError
from agentops.items.trackers.tracker_config import Address, address

if TYPE_CHECKING:
    from agentops.items.trackers.web import Client


class WebTracker(Tracker):
    url_variables: ClassVar[tuple[str, ...]]
    token_variables: ClassVar[tuple[str, ...]]
    public_site: ClassVar[str] = ""

    def connect(self) -> "Client":
        raise NotImplementedError

    @cached_property
    def client(self) -> "Client":
        return self.connect()

    def setup_problem(self) -> tuple[str, str] | None:
        if not (self.configured_site or self.inferred_site() or self.public_site):
            return f"the tracker {self.name} has no URL", f"git config agentops.{self.name}.url URL"
        if not self.trusted:
            fix = f"git config agentops.{self.name}.url {self.site.url}"
            return f"no token is sent to {self.name} until its URL is set", fix
        if not self.token():
            return f"the tracker {self.name} has no token", f"export {self.token_names()[0]}=TOKEN"
        return None

    def token_names(self) -> tuple[str, ...]:
        return self.token_variables

    def setting(self, name: str) -> str:
        return self.config.repo.config(f"agentops.{self.name}.{name}") or ""

    @cached_property
    def configured_site(self) -> Address | None:
        if not (url := self.setting("url") or self.config.variable(*self.url_variables)):
            return None
        if site := address(url if "://" in url else f"https://{url}"):
            return site
        raise TrackerError(f"agentops.{self.name}.url or {self.url_variables[0]} is not a URL")

    def inferred_site(self) -> Address | None:
        return None

    @cached_property
    def site(self) -> Address:
        if site := self.configured_site or self.inferred_site() or address(self.public_site):
            return site
        raise TrackerError(f"where is your {self.name}? Run: git config agentops.{self.name}.url URL")

    @property
    def trusted(self) -> bool:
        """Whether the site gets a token: the user has set its URL, or the remote is on the public site.

        Another remote is not enough, since a submodule's comes from the repository's own files. Nor is a key or the
        team's defaults, since the token may be meant for a server of one's own.
        """
        inferred = self.inferred_site()
        return self.configured_site is not None or (inferred is not None and inferred.url == self.public_site)

    def token(self) -> str:
        return self.config.variable(*self.token_names()) if self.trusted else ""

    def open_client(self, api: str, headers: dict[str, str], token: str, variable: str = "") -> "Client":
        from agentops.items.trackers.web import Client

        variable = variable or self.token_names()[0]
        allow = "" if self.trusted else f" and run: git config agentops.{self.name}.url {self.site.url}"
        advice = f"check {variable} and what it may read" if token else f"no token was sent; set {variable}{allow}"
        seconds = self.config.repo.ask("config", "--type=int", "agentops.trackerTimeout")
        return Client(api, headers if token else {}, token, advice, min(max(int(seconds or 20), 1), 3600))

    def require_own_site(self, page: Address) -> None:
        """A key holds no host, so it would be looked up on the wrong one."""
        site = self.configured_site or self.inferred_site() or address(self.public_site)
        if not site or site.host != page.host:
            raise TrackerError(
                f"{page.host} is not this repository's {self.name}; "
                f"if it should be, run: git config agentops.{self.name}.url {page.origin}"
            )

    def chosen_project(self) -> str:
        team = self.config.defaults
        return self.setting("project") or (team.repo if team.provider in (None, self.name) else "") or ""

    def no_project(self) -> TrackerError:
        return TrackerError(f"which {self.name} project? Run: git config agentops.{self.name}.project NAME")


def basic(user: str, token: str) -> str:
    from base64 import b64encode

    return "Basic " + b64encode(f"{user}:{token}".encode(errors="replace")).decode()
