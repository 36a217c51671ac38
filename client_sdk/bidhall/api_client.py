"""A small client for the REST API."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import httpx
from socksio import SOCKSError

from bidhall.certificates import create_ssl_context
from bidhall.errors import ApiError, ConnectError
from bidhall.proxies import Proxy, get_proxy
from bidhall.urls import ServerAddress, build_auth_headers


class Client:
    """Reads a server's competitions and games, as dicts and lists.

    `server` and `token` default to `BIDHALL_SERVER` and `BIDHALL_TOKEN`. Public data needs no token. Every
    request raises `ApiError` for an error response, and `ConnectError` if the server is unreachable.
    """

    def __init__(self, server: str | None = None, token: str | None = None) -> None:
        self.address = ServerAddress.from_text(server)
        token = os.environ.get("BIDHALL_TOKEN") if token is None else token
        self._proxy = get_proxy(self.address)
        self._http = httpx.Client(
            base_url=f"{self.address.url}/api",
            headers=build_auth_headers(token) if token else {},
            timeout=httpx.Timeout(300, connect=10),
            # With an explicit transport, httpx ignores the environment's proxies.
            transport=_create_transport(self.address, self._proxy),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def competitions(self) -> list[dict[str, Any]]:
        """Return every competition that the token may see, with its stages."""
        return list(self.get("/competitions"))

    def standings(self, competition: str, stage: str) -> list[dict[str, Any]]:
        """Return the standings of `stage` in `competition`, best team first."""
        return list(self.get(f"/competitions/{competition}/stages/{stage}/standings")["rows"])

    def games(
        self,
        competition: str | None = None,
        team: str | None = None,
        game: str | None = None,
        status: str | None = None,
        stage: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yield the games that match every given filter, newest first. They are fetched in pages."""
        filters = {"competition": competition, "team": team, "game": game, "status": status, "stage": stage}
        page = self.get("/games", limit=200, **filters)
        yield from page["games"]
        while page["next"] is not None:
            page = self.get("/games", limit=200, before=page["next"], **filters)
            yield from page["games"]

    def game(self, game_id: int) -> dict[str, Any]:
        """Return the game `game_id`, with its seats."""
        return dict(self.get(f"/games/{game_id}"))

    def seat(self, game_id: int, seat: int) -> dict[str, Any]:
        """Return the turns, refused actions and thinking times of `seat` in the game `game_id`."""
        return dict(self.get(f"/games/{game_id}/seats/{seat}"))

    def record(self, game_id: int) -> bytes:
        """Return the record file of the game `game_id`, which `bidhall_games.Record.from_bytes` decodes."""
        return self.request("GET", f"/games/{game_id}/record").content

    def get(self, path: str, /, **query: object) -> Any:
        """Send a GET request with `query` to `path` under `/api`, and return the decoded JSON."""
        return self.request("GET", path, query=query).json()

    def post(self, path: str, /, **body: object) -> Any:
        """Send `body` as JSON to `path` under `/api`, and return the decoded response, or None if empty."""
        response = self.request("POST", path, body=body)
        return response.json() if response.content else None

    def upload_files(self, path: str, files: Sequence[tuple[str, bytes]], /, **fields: object) -> Any:
        """Send `files`, as (name, content), and `fields` to a path under `/api`; return the response's JSON.

        The request is a multipart form with each file in a part named `files`. A field of `None` is left out.
        """
        response = self.request("POST", path, body=fields, files=files)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise ConnectError(f"{response.url} did not answer in JSON; is it a bidhall server?") from None

    def download_file(self, path: str, file: Path, /, **query: object) -> None:
        """Download `path` under `/api` to `file`, which is replaced only when the download is complete."""
        partial_file = file.with_name(f"{file.name}.part")
        response = self.request("GET", path, query=query, stream=True)
        try:
            partial_file.touch(0o600)  # grades and backups are not for other users of this machine
            with partial_file.open("wb") as output:
                output.writelines(response.iter_bytes())
            partial_file.replace(file)
        except httpx.HTTPError as error:
            raise ConnectError(f"the download from {self.address.url} was interrupted: {error}") from None
        finally:
            response.close()
            partial_file.unlink(missing_ok=True)

    def request(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, Any] | None = None,
        body: Any = None,
        files: Sequence[tuple[str, bytes]] | None = None,
        stream: bool = False,
    ) -> httpx.Response:
        """Send a `method` request to `path` under `/api`. Values of None in `query` are omitted.

        `body` is sent as JSON, or with `files` as the fields of a multipart form.
        """
        content: dict[str, Any] = {"json": body}
        if files is not None:
            fields = {name: value for name, value in (body or {}).items() if value is not None}
            content = {"data": fields, "files": [("files", file) for file in files]}
        parameters = {name: value for name, value in (query or {}).items() if value is not None}
        try:
            response = self._http.send(
                self._http.build_request(method, path, params=parameters, **content), stream=stream
            )
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError) as error:
            route = f" through the proxy {self._proxy.url} ({self._proxy.variable})" if self._proxy else ""
            raise ConnectError(f"cannot reach {self.address.url}{route}: {error}") from None
        if response.is_success:
            return response
        response.read()
        try:
            error_body = response.json()
            message, confirmation = str(error_body["detail"]), error_body.get("confirmation")
        except (ValueError, LookupError, TypeError):
            message = f"{response.url} answered {response.status_code}; is that a bidhall server's address?"
            if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
                message = f"the request is larger than a proxy in front of {self.address.url} allows (413)"
            confirmation = None
        raise ApiError(message, response.status_code, confirmation)


def _create_transport(address: ServerAddress, proxy: Proxy | None) -> httpx.HTTPTransport:
    # Loading certificates is slow, and an http:// address never uses them: redirects are not followed.
    verify = create_ssl_context() if address.secure else False
    if proxy is None:
        return httpx.HTTPTransport(verify=verify)
    if proxy.scheme.startswith("socks4"):
        raise ConnectError(
            f"the proxy setting {proxy.variable} is {proxy.url}, and REST requests cannot use SOCKS4; "
            "use socks5:// or http://, or add the server's host to NO_PROXY"
        )
    proxy_context = create_ssl_context() if proxy.scheme == "https" else None
    return httpx.HTTPTransport(
        verify=verify, proxy=httpx.Proxy(proxy.url, auth=proxy.credentials, ssl_context=proxy_context)
    )
