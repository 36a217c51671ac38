"""The application behind `bidhall view`: one record's replay, with no database."""

from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse

from bidhall_games.record import Record
from bidhall_games.replay import Replay
from bidhall_server.downloads import create_table_download
from bidhall_server.errors import NotFoundError
from bidhall_server.web.assets import GZIP_MIDDLEWARE, mount_static_files
from bidhall_server.web.replays import ReplayQueryDep, render_replay


def create_viewer_app(record: Record, filename: str) -> FastAPI:
    """Return an application that shows `record`, from the file `filename`, to this machine's browsers."""
    replay = Replay.from_record(record)
    app = FastAPI(openapi_url=None, middleware=[GZIP_MIDDLEWARE])
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.add_exception_handler(NotFoundError, lambda _, error: JSONResponse({"detail": str(error)}, 404))
    mount_static_files(app)

    @app.get("/")
    def show_replay(request: Request, query: ReplayQueryDep) -> Response:
        return render_replay(request, replay, query, "file.html", name=filename, seed=record.seed_text)

    @app.get("/tables/{table}.csv")
    def download_table(table: str) -> Response:
        return create_table_download(replay.tables, table, "game")

    return app
