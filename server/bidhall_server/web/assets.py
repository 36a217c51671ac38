"""The stylesheet and the scripts, including plotly's, which browsers cache until they change."""

import hashlib
import mimetypes
from functools import cache
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

# Pages and assets are compressed. Compressing the API's bodies would cost the event loop more than it saves.
GZIP_MIDDLEWARE = Middleware(
    GZipMiddleware,
    compresslevel=3,
    thread_minimum_size=32 * 1024,
    exclude_content_types=("application/*", "text/csv"),
)

# On Windows, `mimetypes` reads the registry, which often has wrong types for these.
for _suffix, _media_type in {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}.items():
    mimetypes.add_type(_media_type, _suffix)


class _ImmutableFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


_static_files = _ImmutableFiles(packages=[(__package__, "static"), ("plotly", "package_data")])


def mount_static_files(app: Starlette) -> None:
    app.mount("/static", _static_files)


@cache
def get_asset_path(name: str) -> str:
    """Return the URL path of the static file `name`, with a query that changes whenever the file does."""
    content = Path(_static_files.lookup_path(name)[0]).read_bytes()
    return f"/static/{name}?v={hashlib.sha256(content).hexdigest()[:10]}"
