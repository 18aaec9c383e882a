"""One Chromium for each file of browser tests, and pages on a server in this process."""

import contextlib
import os
import shutil

import pytest
from table_support import played_record, serving

from agents.review import review_match
from gin_app.web.best import BestScores
from gin_app.web.lobby import Lobby
from gin_app.web.roster import Roster
from gin_env import Match

pytest.register_assert_rewrite("browser_support")

from browser_support import SEED, settled  # noqa: E402

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def unavailable(reason):
    (pytest.fail if os.environ.get("GIN_REQUIRE_BROWSER") == "1" else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        unavailable("there is no chromium on the PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed")
    # Compile now, so that no page has to wait for it.
    review_match(played_record())
    for name in ("simple", "heuristic"):
        Roster().advice(name, Match().view(0))
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser:
        yield browser


class Visits:
    """Starts a server and opens it. The page may raise no error and call no other address."""

    def __init__(self, browser, folder):
        self.browser, self.folder, self.problems = browser, folder, []
        self.servers, self.contexts = contextlib.ExitStack(), contextlib.ExitStack()

    def serve(self, rules="five_deals", decks=None, players=(), port=0, **settings):
        self.lobby = Lobby(Roster(players), BestScores(self.folder / "best.json"), rules, **settings)
        self.lobby.new_match = lambda rules: Match(rules, seed=SEED, decks=decks)
        self.address = self.servers.enter_context(serving(self.lobby, port))

    def stop(self):
        self.servers.close()

    def restart(self, **settings):
        self.stop()
        self.serve(port=int(self.address.strip("/").rpartition(":")[2]), **settings)

    def browse(self, pace="instant", **device):
        """A page in a browser that has never been here."""
        address = self.address
        context = self.contexts.enter_context(self.browser.new_context(**device))
        context.add_init_script(f"""try {{ localStorage["gin-v1-pace"] = '"{pace}"' }} catch {{}}""")
        context.on("weberror", lambda error: self.problems.append(error.error))
        context.on("request", lambda request: address[:-1] in request.url or self.problems.append(request.url))
        return self.tab(context)

    def tab(self, context, address=None):
        page = context.new_page()
        page.goto(address or self.address)
        return settled(page)

    def __call__(self, rules="five_deals", decks=None, pace="instant", **device):
        self.serve(rules, decks)
        return self.browse(pace, **device)


@pytest.fixture
def visit(browser, tmp_path):
    visits = Visits(browser, tmp_path)
    with visits.servers, visits.contexts:
        yield visits
    assert visits.problems == []
