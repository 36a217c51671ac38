"""The session cookie, CSRF protection, and access to pages and their WebSockets."""

import gzip
import os
import re
import socket
import ssl
from contextlib import closing

import httpx
import pytest
from fastapi import WebSocket
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from bidhall_server.course.principal import PUBLIC
from bidhall_server.middleware.auth import COOKIE_NAME
from bidhall_server.web.broadcast import Region, stream_region
from harness.servers import ThreadServer
from harness.waiting import TIMEOUT_SECONDS, wait_until
from tests.support.routes import iter_routes

PUBLIC_PATHS = {
    "/",
    "/competitions/{competition}",
    "/competitions/{competition}/projector",
    "/competitions/{competition}/stages/{stage}",
    "/games",
    "/games/{game_id}",
    "/team",
    "/sign-in",
    "/sign-out",
    "/static/{path}",
    "/watch/running",
    "/watch/games/{game_id}",
    "/watch/competitions/{competition}/projector",
    "/watch/competitions/{competition}/stages/{stage}/running",
    "/watch/competitions/{competition}/stages/{stage}/standings",
}
"""The pages and sockets that require no token."""
EMPTY_SSL_CONTEXT = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # avoids loading certificates for each request
TEAM_PATHS = {
    "/me",
    "/me/submissions",
    "/submissions/{submission_id}",
    "/watch/submissions/{submission_id}",
    "/watch/me/submissions",
    "/watch/me/agents",
    "/watch/me/games",
}
HOMEWORK = [
    {
        "name": "q",
        "kind": "assignment",
        "games": 1,
        "reference": "starter",
        "points": [[0, 77.77], [1, 77.77]],
    }
]


def request_page(server, method, path, token=None, headers=(), **options):
    all_headers = {"Accept": "text/html", "Cookie": f"{COOKIE_NAME}={token or ''}", **dict(headers)}
    return httpx.request(
        method, server.url + path, headers=all_headers, trust_env=False, verify=EMPTY_SSL_CONTEXT, **options
    )


def open_spectator(server, path, token=None, **options):
    cookie = {"Cookie": f"{COOKIE_NAME}={token or ''}"}
    return connect(f"ws{server.url[4:]}{path}", additional_headers=cookie, proxy=None, **options)


def receive_html(spectator):
    while not (frame := spectator.recv(TIMEOUT_SECONDS)):
        pass
    return gzip.decompress(frame).decode()


def get_handshake_status(server, path, token=None, **options):
    try:
        with open_spectator(server, path, token, **options):
            return 101
    except InvalidStatus as error:
        return error.response.status_code


def test_non_public_pages_and_sockets_require_token(sqlite_server):
    sqlite_server.add_teams("A")
    checked = set()
    for route in iter_routes(sqlite_server):
        if (path := route.path_format) in PUBLIC_PATHS or path.startswith("/api/"):
            continue
        url = re.sub(r"{\w+}", "start", path)
        expected_statuses = {None: 401}
        if path not in TEAM_PATHS:
            expected_statuses[sqlite_server.tokens["A"]] = 403
        for token, status in expected_statuses.items():
            statuses = [
                request_page(sqlite_server, method, url, token).status_code for method in route.methods or ()
            ]
            assert set(statuses or [get_handshake_status(sqlite_server, url, token)]) == {status}, path
        checked.add(path)
    assert {"/console/roster", "/console/watch/teams", *TEAM_PATHS} <= checked


FOREIGN_ORIGINS = ("https://elsewhere.example", "null", "http://127.0.0.1:1")


def test_cross_site_post_is_rejected(sqlite_server):
    token = sqlite_server.token
    for headers in [*({"Origin": origin} for origin in FOREIGN_ORIGINS), {"Sec-Fetch-Site": "same-site"}]:
        for path, body in (
            ("/console/teams", {"data": {"name": "Forged"}}),
            ("/api/teams", {"json": {"names": ["Forged"]}}),
            ("/sign-in", {"data": {"token": token}}),
        ):
            response = request_page(sqlite_server, "POST", path, token, headers, **body)
            assert response.status_code == 403, (path, headers)
    headers = {"Origin": sqlite_server.url}
    request_page(sqlite_server, "POST", "/console/teams", token, headers, data={"name": "Same origin"})
    assert [team["name"] for team in sqlite_server.admin.get("/teams")] == ["Same origin"]


def test_cross_site_socket_is_rejected(sqlite_server):
    statuses = [
        get_handshake_status(sqlite_server, "/console/watch/teams", sqlite_server.token, origin=origin)
        for origin in (*FOREIGN_ORIGINS, sqlite_server.url)
    ]
    assert statuses == [403, 403, 403, 101]


def test_cookie_behind_proxy_is_secure_and_public_origin_is_accepted(tmp_path):
    with closing(ThreadServer(tmp_path, public_url="https://uni.example/hall")) as server:
        response = request_page(
            server,
            "POST",
            "/sign-in",
            headers={"Origin": "https://uni.example"},
            data={"token": server.token},
        )
        assert response.headers["location"] == "/hall/console"
        assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/hall"} <= set(
            response.headers["set-cookie"].split("; ")
        )
        assert request_page(server, "GET", "/api/teams", server.token).headers["cache-control"] == "no-store"


def test_revoked_cookie_is_treated_as_signed_out(sqlite_server):
    assert "Sign in" in request_page(sqlite_server, "GET", "/games", "team_revoked").text


def test_invalid_url_gets_error_page(sqlite_server):
    for path, status, message in [
        ("/nowhere", 404, "nothing at this address"),
        ("/games/99", 404, "there is no game 99"),
        ("/games/x", 422, "game_id"),
        ("/games?status=lost", 422, "finished"),
        ("/competitions/<script>", 404, "&lt;script&gt;"),
    ]:
        response = request_page(sqlite_server, "GET", path)
        assert (response.status_code, message in response.text) == (status, True), path
        assert "default-src 'self'" in response.headers["content-security-policy"]


@pytest.fixture
def owner_client(sqlite_server):
    """Return the client of the team "Owner", in a running assignment game of a private competition."""
    sqlite_server.create_competition(days=2, private=True, stages=HOMEWORK)
    sqlite_server.add_teams("Owner", "Rival")
    sqlite_server.post_to_stage("q", "start")
    client = sqlite_server.open_socket("Owner", assignment="q")
    client.expect_frame("start")
    return client


def test_private_game_is_streamed_only_to_its_team(sqlite_server, owner_client):
    with open_spectator(sqlite_server, "/watch/games/1", sqlite_server.tokens["Owner"]) as owner:
        assert "Owner" in receive_html(owner)
        for token in (None, sqlite_server.tokens["Rival"]):
            with (
                open_spectator(sqlite_server, "/watch/games/1", token) as other,
                pytest.raises(ConnectionClosed),
            ):
                receive_html(other)


def test_shared_streams_omit_private_game(sqlite_server, owner_client):
    for region in ("stages/q/running", "stages/q/standings", "projector"):
        path = f"/watch/competitions/ads/{region}"
        assert get_handshake_status(sqlite_server, path) == 404
        with open_spectator(sqlite_server, path, sqlite_server.tokens["Rival"]) as rival:
            assert "Owner" not in receive_html(rival)
    with open_spectator(sqlite_server, "/watch/running", sqlite_server.token) as staff:
        assert "Owner" not in receive_html(staff)


def test_points_appear_on_own_page_but_not_on_competition_page(sqlite_server, owner_client):
    owner_client.play_game()
    assert "77.77" in request_page(sqlite_server, "GET", "/me", sqlite_server.tokens["Owner"]).text
    # The staff may show the competition's page on a projector.
    assert "77.77" not in request_page(sqlite_server, "GET", "/competitions/ads", sqlite_server.token).text


def test_stalled_spectator_blocks_nobody_and_skips_frames(sqlite_server):
    renders = []

    def build_random_context(services, principal):
        renders.append(None)
        agent = {
            "agent": os.urandom(100_000).hex(),
            "game": len(renders),
            "practice": False,
            "assignment": None,
            "playing": [],
        }
        return {"me": {"agents": [agent], "extensions": {}, "assignments": []}}

    async def stream_random_region(socket: WebSocket):
        await stream_region(
            socket, Region("live/agents.html", build_random_context, interval_seconds=0), PUBLIC
        )

    def receive_render_index(spectator):
        return int(re.search(r"<span>(\d+)</span>", receive_html(spectator))[1])

    sqlite_server.uvicorn.config.app.add_api_websocket_route("/random", stream_random_region)
    sqlite_server.uvicorn.servers[0].sockets[0].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    small_buffer_socket = socket.socket()
    small_buffer_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    small_buffer_socket.connect(("127.0.0.1", httpx.URL(sqlite_server.url).port))
    with (
        open_spectator(
            sqlite_server, "/random", sock=small_buffer_socket, max_queue=1, close_timeout=0
        ) as stalled,
        open_spectator(sqlite_server, "/random", close_timeout=0) as reader,
    ):
        wait_until(lambda: receive_render_index(reader) >= 15)
        backlog = 0
        while receive_render_index(stalled) < 15:
            backlog += 1
        assert backlog < 8
