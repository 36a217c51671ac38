"""System proxies carry traffic to other hosts, and never traffic to this machine."""

import socket
import ssl
import subprocess
from contextlib import closing

import pytest
import trustme

from bidhall import Client, connect
from bidhall.errors import ConnectError
from bidhall.urls import ServerAddress
from harness.servers import build_command
from tests.sdk.live.network import HttpProxy, Socks5Proxy, TcpForwarder
from tests.sdk.live.scripted_server import TIMEOUT_SECONDS, TOKEN, IdleAgent

HOST = "course.invalid"
"""A name that never resolves. The tests' proxies forward it to a loopback port."""


@pytest.fixture
def silent_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture
def server_context(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST, "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return context


@pytest.fixture
def course_server(server):
    server.create_competition(days=2)
    server.add_teams("A")
    server.port = int(server.url.rpartition(":")[2])
    return server


def assert_no_connection(listener):
    with pytest.raises(BlockingIOError):
        listener.accept()


def assert_rest_request_succeeds(server, url):
    with Client(url, server.token) as client:
        assert [competition["name"] for competition in client.competitions()] == ["ads"]


def assert_live_game_succeeds(server, url):
    assert len(server.connect_agent("A", server=url, practice=True).result(TIMEOUT_SECONDS)) == 1


def test_demo_runs_with_http_proxy_set_to_silent_listener(silent_listener, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{silent_listener.getsockname()[1]}")
    demo = subprocess.run(
        build_command("demo", "--game", "negotiation", "--games", 1),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=4 * TIMEOUT_SECONDS,
        check=False,
    )
    assert demo.returncode == 0, demo.stderr
    assert b"league (closed)" in demo.stdout
    assert_no_connection(silent_listener)


@pytest.mark.parametrize(
    ("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5"), ("ALL_PROXY", "unsupported")]
)
def test_loopback_bypasses_proxy(course_server, silent_listener, monkeypatch, variable, scheme):
    with monkeypatch.context() as patch:
        patch.setenv(variable, f"{scheme}://127.0.0.1:{silent_listener.getsockname()[1]}")
        assert_rest_request_succeeds(course_server, course_server.url)
        assert_live_game_succeeds(course_server, course_server.url)
    assert_no_connection(silent_listener)


@pytest.mark.parametrize("host", ["localhost.", "bidhall.localhost", "0.0.0.0", "[::ffff:127.0.0.1]"])
def test_other_spellings_of_this_machine_are_loopback(host):
    assert ServerAddress.from_text(f"{host}:8000").loopback


def test_host_that_only_resembles_localhost_is_not_loopback():
    assert not any(
        ServerAddress.from_text(host).loopback for host in ["localhost.example.edu", "notlocalhost"]
    )


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_socks_proxy_carries_rest_and_live_play(course_server, stack, monkeypatch, scheme):
    proxy = stack.enter_context(closing(Socks5Proxy(course_server.port)))
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.port}")
    assert_rest_request_succeeds(course_server, f"http://{HOST}")
    assert_live_game_succeeds(course_server, f"http://{HOST}")
    assert proxy.requests == [HOST, HOST]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_http_proxy_tunnels_tls_with_credentials(course_server, server_context, stack, monkeypatch, scheme):
    tls_terminator = stack.enter_context(
        closing(TcpForwarder(course_server.port, ssl_context=server_context))
    )
    proxy_context = server_context if scheme == "https" else None
    proxy = stack.enter_context(closing(HttpProxy(tls_terminator.port, ssl_context=proxy_context)))
    monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://ada:p%40ss@127.0.0.1:{proxy.port}")
    assert_rest_request_succeeds(course_server, f"https://{HOST}")
    assert_live_game_succeeds(course_server, f"https://{HOST}")
    assert len(proxy.requests) == 2
    for request in proxy.requests:
        assert request.startswith(f"CONNECT {HOST}:443 HTTP/1.1")
        assert "Proxy-Authorization: Basic YWRhOnBAc3M=" in request
        assert "Bearer" not in request


def test_no_proxy_exempts_host(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "unsupported://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", HOST)
    Client(f"http://{HOST}", TOKEN).close()
    with pytest.raises(ConnectError, match="ALL_PROXY"):
        Client("http://other.invalid", TOKEN)


def test_proxy_refusal_is_fatal_and_names_setting(silent_listener, stack, monkeypatch):
    proxy = stack.enter_context(closing(HttpProxy(silent_listener.getsockname()[1])))
    proxy.status = b"407 Proxy Authentication Required"
    monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.port}")
    with pytest.raises(ConnectError, match=r"HTTPS_PROXY.*407.*NO_PROXY"):
        connect(IdleAgent, HOST, TOKEN)
    with Client(HOST, TOKEN) as client, pytest.raises(ConnectError, match=r"HTTPS_PROXY.*407"):
        client.competitions()


@pytest.mark.parametrize(
    "url", ["ftp://ada:hunter2@127.0.0.1:1", "http://ada:hunter2@127.0.0.1:port", "http://"]
)
def test_invalid_proxy_error_names_variable_and_omits_password(monkeypatch, url):
    monkeypatch.setenv("HTTPS_PROXY", url)
    for open_client in (lambda: Client(HOST, TOKEN), lambda: connect(IdleAgent, HOST, TOKEN)):
        with pytest.raises(ConnectError, match=r"HTTPS_PROXY is not a URL.*NO_PROXY") as raised:
            open_client()
        assert "hunter2" not in str(raised.value)


def test_missing_certificate_file_is_named(silent_listener, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    url = f"https://127.0.0.1:{silent_listener.getsockname()[1]}"
    for open_client in (lambda: Client(url, TOKEN), lambda: connect(IdleAgent, url, TOKEN)):
        with pytest.raises(ConnectError, match="SSL_CERT_FILE"):
            open_client()
