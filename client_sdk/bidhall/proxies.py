"""Selection of the system's proxy for a server, shared by the REST client and live play."""

import urllib.request
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from bidhall.errors import ConnectError
from bidhall.urls import ServerAddress

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Proxy:
    """A proxy server. `variable` is the environment variable that selects it, such as `HTTPS_PROXY`."""

    variable: str
    scheme: str
    host: str
    port: int
    credentials: tuple[str, str] | None = field(repr=False)

    @property
    def url(self) -> str:
        """The proxy's URL without credentials, which is safe to print."""
        return f"{self.scheme}://{format_authority(self.host, self.port)}"


def format_authority(host: str, port: int) -> str:
    """Return `host:port`, with an IPv6 address in brackets."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def get_proxy(address: ServerAddress, *, websocket: bool = False) -> Proxy | None:
    """Return the proxy for HTTP requests or a `websocket` to `address`, or None for a direct connection.

    A loopback address never has a proxy. Raises `ConnectError` if the selected setting is invalid.
    """
    if address.loopback:
        return None
    if websocket:  # a WebSocket needs a tunnel, as HTTPS does, so the HTTPS proxy is preferred
        keys = ["wss", "https"] if address.secure else ["ws", "https", "http"]
    else:
        keys = ["https" if address.secure else "http"]
    settings = urllib.request.getproxies()
    key = next((key for key in [*keys, "all", "socks"] if settings.get(key)), None)
    if key is None or urllib.request.proxy_bypass(urlsplit(address.url).netloc):
        return None
    return _parse_proxy(key, settings[key].strip())


def _parse_proxy(key: str, url: str) -> Proxy:
    variable = f"{key.upper()}_PROXY"
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        # GNOME writes socks://, and Python reports macOS's SOCKS proxy as http:// under the key "socks".
        is_socks = parts.scheme == "socks" or (key, parts.scheme) == ("socks", "http")
        scheme = "socks5h" if is_socks else parts.scheme
        default_port = _DEFAULT_PORTS[scheme]
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or default_port
        if not host or " " in host:
            raise ValueError(host)
    except (ValueError, KeyError):
        # The value is not quoted, because it may hold a password.
        raise ConnectError(
            f"the proxy setting {variable} is not a URL like http://host:3128 or socks5://host:1080; "
            "correct it, or add the server's host to NO_PROXY"
        ) from None
    credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return Proxy(variable, scheme, host, port, credentials)
