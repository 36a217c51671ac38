"""Parsing of a server's address and a token, as users enter them."""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from bidhall.errors import ConnectError, brief

DEFAULT_SERVER = "http://127.0.0.1:8000"
_SCHEMES = {"http": "http", "https": "https", "ws": "http", "wss": "https"}


@dataclass(frozen=True)
class ServerAddress:
    """A server's address. `url` is its http(s) URL, with any path prefix and no trailing slash."""

    url: str
    loopback: bool

    @classmethod
    def from_text(cls, text: str | None) -> "ServerAddress":
        """Parse `text`, or else `BIDHALL_SERVER`, or else `DEFAULT_SERVER`. Raises `ConnectError`."""
        text = (text or os.environ.get("BIDHALL_SERVER") or DEFAULT_SERVER).strip()
        try:
            parts = urlsplit(text if "://" in text else f"//{text}")
            host, port = parts.hostname, parts.port
            if not host or re.search(r"\s", text) or not host.encode("idna"):
                raise ValueError(text)
            loopback = _is_loopback(host)
            # A remote host without a scheme or port defaults to TLS, so that the token is encrypted.
            default_scheme = "http" if loopback or port not in (None, 443) else "https"
            scheme = _SCHEMES[parts.scheme or default_scheme]
        except (ValueError, KeyError):
            raise ConnectError(
                f"the address {brief(text, 80)} is not like https://bidhall.example.edu"
            ) from None
        return cls(f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}", loopback)

    @property
    def secure(self) -> bool:
        return self.url.startswith("https:")

    def get_websocket_url(self, path: str) -> str:
        """Return the ws(s) URL of `path` on this server."""
        return f"ws{self.url.removeprefix('http')}{path}"


def build_auth_headers(token: str) -> dict[str, str]:
    """Return the HTTP headers that authenticate with `token`. Raises `ConnectError` if it is malformed."""
    token = token.strip()
    if not re.fullmatch(r"[!-~]{1,200}", token):
        raise ConnectError("the token has spaces or characters that no token has; copy it again")
    return {"Authorization": f"Bearer {token}"}


def _is_loopback(host: str) -> bool:
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_unspecified  # a connection to 0.0.0.0 reaches this machine
