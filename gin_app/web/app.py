"""The routes. docs/play.md lists them."""

import contextlib
import mimetypes
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gin_app.web.calls import Call, endpoint, json_response
from gin_app.web.game import Game
from gin_app.web.guard import OwnPageOnly
from gin_app.web.lobby import MAX_UPLOAD, Lobby
from gin_app.web.shows import Show
from gin_env.records.format import to_line

STATIC = Path(__file__).with_name("static")


def create_app(lobby: Lobby, host: str = "127.0.0.1") -> Starlette:
    """The application for a server that listens on `host`."""
    # Some Windows registries call .js plain text, and browsers refuse such modules.
    mimetypes.add_type("text/javascript", ".js")
    api = _Api(lobby)
    routes = [
        Route("/options", endpoint(api.options)),
        Route("/games", endpoint(api.new_game), methods=["POST"]),
        Route("/watches", endpoint(api.new_watch), methods=["POST"]),
        Route("/replays", endpoint(api.new_replay, MAX_UPLOAD), methods=["POST"]),
        Route("/replays/served", endpoint(api.served_replay), methods=["POST"]),
        Route("/tables/{table}", endpoint(api.state)),
        Route("/tables/{table}", endpoint(api.leave), methods=["DELETE"]),
        Route("/tables/{table}/move", endpoint(api.move), methods=["POST"]),
        Route("/tables/{table}/advance", endpoint(api.advance), methods=["POST"]),
        Route("/tables/{table}/hint", endpoint(api.hint)),
        Route("/tables/{table}/deal", endpoint(api.deal)),
        Route("/tables/{table}/advice", endpoint(api.advice)),
        Route("/tables/{table}/record", endpoint(api.record)),
    ]
    return Starlette(
        routes=[Mount("/api", routes=routes), Mount("/", StaticFiles(directory=STATIC, html=True))],
        middleware=[Middleware(OwnPageOnly, host=host)],
        exception_handlers={HTTPException: _no_such_route},
    )


def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return json_response({"error": error.detail.lower()}, error.status_code)


class _Api:
    def __init__(self, lobby: Lobby) -> None:
        self._lobby = lobby

    @contextlib.contextmanager
    def _game(self, key: str) -> Iterator[Game]:
        with self._lobby.tables.use(key) as table:
            if not isinstance(table, Game):
                raise ValueError("this table can only be watched")
            yield table

    @contextlib.contextmanager
    def _show(self, key: str) -> Iterator[Show]:
        with self._lobby.tables.use(key) as table:
            if not isinstance(table, Show):
                raise ValueError("a person's match cannot be watched")
            yield table

    def options(self, call: Call) -> dict[str, Any]:
        return self._lobby.options()

    def new_game(self, call: Call) -> dict[str, Any]:
        key = self._lobby.open_game(call.text("rules"), call.text("opponent"))
        with self._game(key) as game:
            return {"table": key, **game.state()}

    def new_watch(self, call: Call) -> dict[str, Any]:
        return self._lobby.open_watch(call.text("rules"), call.text("bottom"), call.text("top"))

    def new_replay(self, call: Call) -> dict[str, Any]:
        return self._lobby.open_upload(call.body)

    def served_replay(self, call: Call) -> dict[str, Any]:
        return self._lobby.open_served()

    def leave(self, call: Call) -> dict[str, Any]:
        self._lobby.tables.close(call.table)
        return {}

    def state(self, call: Call) -> dict[str, Any]:
        with self._game(call.table) as game:
            return {"table": call.table, **game.state()}

    def move(self, call: Call) -> dict[str, Any]:
        with self._game(call.table) as game:
            game.move(call.number("step"), call.text("move"))
            return {"table": call.table, **game.state()}

    def advance(self, call: Call) -> dict[str, Any]:
        with self._game(call.table) as game:
            game.advance(call.number("step"))
            return {"table": call.table, **game.state()}

    def hint(self, call: Call) -> dict[str, Any]:
        with self._game(call.table) as game:
            return game.hint(call.number("step"), call.text("agent"))

    def deal(self, call: Call) -> dict[str, Any]:
        with self._show(call.table) as show:
            return show.deal(call.number("match"), call.number("deal"))

    def advice(self, call: Call) -> dict[str, Any]:
        with self._show(call.table) as show:
            return show.advice(call.number("match"), call.number("deal"), call.number("move"), call.text("agent"))

    def record(self, call: Call) -> Response:
        with self._lobby.tables.use(call.table) as table:
            record = table.record() if isinstance(table, Game) else table.record(call.number("match"))
        disposition = {"Content-Disposition": 'attachment; filename="gin-match.jsonl"'}
        return Response(to_line(record), headers=disposition, media_type="application/jsonl")
