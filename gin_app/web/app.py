"""The routes. They serve the page in `static/`, and are not a stable interface."""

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

from gin_app.web import reviews
from gin_app.web.calls import Call, endpoint, json_response
from gin_app.web.compiling import is_compiling
from gin_app.web.game import Game
from gin_app.web.guard import OwnPageOnly
from gin_app.web.lobby import MAX_UPLOAD, Lobby
from gin_app.web.positions import recorded_position
from gin_app.web.record_files import RecordFile
from gin_app.web.spectating import Replay, SpectatorTable
from gin_env import as_rules
from gin_env.records import Record
from gin_env.records.format import MAX_NAME, to_line

STATIC = Path(__file__).with_name("static")


def create_app(lobby: Lobby, host: str = "127.0.0.1") -> Starlette:
    """The application for a server that listens on `host`."""
    # Some Windows registries call .js plain text, and browsers refuse such modules.
    mimetypes.add_type("text/javascript", ".js")
    api = _Api(lobby)
    routes = [
        Route("/options", endpoint(api.options)),
        Route("/status", endpoint(api.status)),
        Route("/players", endpoint(api.players)),
        Route("/games", endpoint(api.new_game), methods=["POST"]),
        Route("/saved", endpoint(api.saved)),
        Route("/saved/{table}", endpoint(api.remove_saved), methods=["DELETE"]),
        Route("/watches", endpoint(api.new_watch), methods=["POST"]),
        Route("/replays", endpoint(api.new_replay, MAX_UPLOAD), methods=["POST"]),
        Route("/replays/served", endpoint(api.served_replay), methods=["POST"]),
        Route("/tables/{table}", endpoint(api.state)),
        Route("/tables/{table}", endpoint(api.leave), methods=["DELETE"]),
        Route("/tables/{table}/move", endpoint(api.move), methods=["POST"]),
        Route("/tables/{table}/advance", endpoint(api.advance), methods=["POST"]),
        Route("/tables/{table}/hint", endpoint(api.hint)),
        Route("/tables/{table}/replay", endpoint(api.own_replay), methods=["POST"]),
        Route("/tables/{table}/sheet", endpoint(api.sheet)),
        Route("/tables/{table}/deal", endpoint(api.deal)),
        Route("/tables/{table}/advice", endpoint(api.advice)),
        Route("/tables/{table}/record", endpoint(api.record)),
        Route("/tables/{table}/costs", endpoint(api.costs)),
        Route("/tables/{table}/review", endpoint(api.review)),
        Route("/tables/{table}/matches", endpoint(api.matches)),
        Route("/tables/{table}/losses", endpoint(api.losses)),
    ]
    return Starlette(
        routes=[Mount("/api", routes=routes), Mount("/", StaticFiles(directory=STATIC, html=True))],
        middleware=[Middleware(OwnPageOnly, host=host, launch=lobby.launch)],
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
        with self._lobby.use(key) as table:
            if not isinstance(table, Game):
                raise ValueError("this table can only be watched")
            yield table

    @contextlib.contextmanager
    def _watched(self, key: str) -> Iterator[SpectatorTable]:
        with self._lobby.use(key) as table:
            if not isinstance(table, SpectatorTable):
                raise ValueError("a person's match cannot be watched")
            yield table

    def _replay(self, key: str) -> Replay:
        with self._lobby.use(key) as table:
            if not isinstance(table, Replay):
                raise ValueError("only a record has a list of matches")
            return table

    def _record(self, call: Call) -> Record:
        with self._lobby.use(call.table) as table:
            return table.record() if isinstance(table, Game) else table.record(call.number("match"))

    def _state(self, key: str) -> dict[str, Any]:
        with self._game(key) as game:
            return {"table": key, **game.state()}

    def options(self, call: Call) -> dict[str, Any]:
        return self._lobby.options()

    def status(self, call: Call) -> dict[str, Any]:
        return {"compiling": is_compiling()}

    def players(self, call: Call) -> dict[str, Any]:
        return {"players": self._lobby.roster.able_to_play(as_rules(call.text("rules")))}

    def new_game(self, call: Call) -> dict[str, Any]:
        return self._state(self._lobby.open_game(call.text("rules"), call.text("opponent")))

    def saved(self, call: Call) -> dict[str, Any]:
        return {"matches": self._lobby.unfinished()}

    def remove_saved(self, call: Call) -> dict[str, Any]:
        self._lobby.remove(call.table)
        return {}

    def new_watch(self, call: Call) -> dict[str, Any]:
        return {"table": self._lobby.open_watch(call.text("rules"), call.text("bottom"), call.text("top"))}

    def new_replay(self, call: Call) -> dict[str, Any]:
        name = call.request.query_params.get("name", "The record")[:MAX_NAME]
        return {"table": self._lobby.open_record(RecordFile.of_bytes(name, call.body))}

    def served_replay(self, call: Call) -> dict[str, Any]:
        return {"table": self._lobby.open_served(), "match": self._lobby.first_match}

    def own_replay(self, call: Call) -> dict[str, Any]:
        return {"table": self._lobby.open_own_replay(call.table)}

    def leave(self, call: Call) -> dict[str, Any]:
        self._lobby.leave(call.table)
        return {}

    def state(self, call: Call) -> dict[str, Any]:
        return self._state(call.table)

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
        with self._watched(call.table) as table:
            return table.deal(call.number("match"), call.number("deal"))

    def sheet(self, call: Call) -> dict[str, Any]:
        with self._watched(call.table) as table:
            return table.sheet(call.number("match"), call.number("deals"))

    def advice(self, call: Call) -> dict[str, Any]:
        with self._watched(call.table) as table:
            return table.advice(call.number("match"), call.number("deal"), call.number("move"), call.text("agent"))

    def record(self, call: Call) -> Response:
        disposition = {"Content-Disposition": 'attachment; filename="gin-match.jsonl"'}
        return Response(to_line(self._record(call)), headers=disposition, media_type="application/jsonl")

    # A review runs once the table is free again, so that play goes on while it loads or compiles.

    def costs(self, call: Call) -> dict[str, Any]:
        with self._lobby.use(call.table) as table:
            if isinstance(table, Game):
                position = table.position(call.number("step"))
            else:
                record = table.record(call.number("match"), call.number("deal"))
                position = recorded_position(record, call.number("deal"), call.number("move"))
        return reviews.costs(position.view)

    def review(self, call: Call) -> dict[str, Any]:
        return reviews.moves_from(self._record(call), call.number("deal"))

    def matches(self, call: Call) -> dict[str, Any]:
        return {"rows": self._replay(call.table).outcomes.rows(call.number("start"))}

    def losses(self, call: Call) -> dict[str, Any]:
        return {"rows": self._replay(call.table).losses.rows(call.number("start"))}
