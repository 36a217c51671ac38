"""A TCP connection to the server, either direct or tunnelled through a proxy."""

import base64
import socket
from typing import cast

from bidhall.certificates import create_ssl_context
from bidhall.proxies import Proxy, format_authority

CONNECT_TIMEOUT_SECONDS = 10.0


class TunnelError(OSError):
    """A proxy did not open a tunnel. `status_code` is the HTTP status of its refusal, if it sent one."""

    def __init__(self, proxy: Proxy, cause: object, status_code: int | None = None) -> None:
        super().__init__(f"the proxy {proxy.url} ({proxy.variable}) opened no tunnel: {cause}")
        self.status_code = status_code


def open_socket(host: str, port: int, proxy: Proxy | None) -> socket.socket:
    """Return a socket that reaches `host` and `port`. Raises `OSError` if it cannot be opened."""
    if proxy is None:
        return socket.create_connection((host, port), CONNECT_TIMEOUT_SECONDS)
    if proxy.scheme.startswith("socks"):
        return _open_socks_tunnel(host, port, proxy)
    return _open_http_tunnel(host, port, proxy)


def _open_socks_tunnel(host: str, port: int, proxy: Proxy) -> socket.socket:
    from python_socks import ProxyError, ProxyType
    from python_socks.sync import Proxy as SocksProxy

    proxy_type = ProxyType.SOCKS4 if proxy.scheme.startswith("socks4") else ProxyType.SOCKS5
    username, password = proxy.credentials or (None, None)
    # As in httpx, a SOCKS5 proxy resolves the host name.
    client = SocksProxy(proxy_type, proxy.host, proxy.port, username, password, rdns=proxy.scheme != "socks4")
    try:
        return client.connect(host, port, CONNECT_TIMEOUT_SECONDS)
    except (OSError, ProxyError) as error:
        raise TunnelError(proxy, error) from error


def _open_http_tunnel(host: str, port: int, proxy: Proxy) -> socket.socket:
    import httpx

    authority = format_authority(host, port)
    headers = {"Host": authority}
    if proxy.credentials:
        headers["Proxy-Authorization"] = (
            f"Basic {base64.b64encode(':'.join(proxy.credentials).encode()).decode()}"
        )
    extensions = {"target": authority.encode(), "timeout": httpx.Timeout(CONNECT_TIMEOUT_SECONDS).as_dict()}
    # The transport holds only this connection, which the caller closes through the socket.
    transport = httpx.HTTPTransport(verify=create_ssl_context() if proxy.scheme == "https" else False)
    try:
        response = transport.handle_request(
            httpx.Request("CONNECT", proxy.url, headers=headers, extensions=extensions)
        )
    except httpx.HTTPError as error:
        raise TunnelError(proxy, error) from error
    if not response.is_success:
        transport.close()
        raise TunnelError(
            proxy, f"HTTP {response.status_code} {response.reason_phrase}", response.status_code
        )
    return cast(socket.socket, response.extensions["network_stream"].get_extra_info("socket"))
