"""Classification of connection errors: which ones are fatal, and how each is described."""

import socket
import ssl
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI

from bidhall.errors import ConnectError
from bidhall.live.tunnel import TunnelError


def get_fatal_error(error: Exception, url: str) -> ConnectError | None:
    """Return the error to stop with if a first connection to `url` raises `error`, or None to retry."""
    match error:
        case ssl.SSLCertVerificationError():
            return ConnectError(
                f"the certificate of {url} is not trusted: {error.verify_message}. If your course has its "
                "own certificate authority, set SSL_CERT_FILE to that authority's file"
            )
        case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError):
            return ConnectError(f"the address {url} does not speak TLS; should it begin with http://?")
        case socket.gaierror(errno=socket.EAI_NONAME):
            return ConnectError(f"the address {url} names no host that can be found; check its spelling")
        case InvalidStatus(response=response) if 300 <= response.status_code < 400:
            return ConnectError(f"the address {url} redirects elsewhere; should it begin with https://?")
        case InvalidStatus(response=response) if _is_permanent_status(response.status_code):
            return ConnectError(
                f"the address {url} is not a bidhall server's (HTTP {response.status_code}); check its path, "
                "and whether it should begin with https://"
            )
        case InvalidURI():
            return ConnectError(f"the address {url} is not valid: {error.msg}")
        case TunnelError(status_code=int(status_code)) if _is_permanent_status(status_code):
            return ConnectError(f"{error}; correct that setting, or add the server's host to NO_PROXY")
    return None


def describe_connection_error(error: Exception) -> str:
    """Return the cause of a failed or lost connection as a clause."""
    if isinstance(error, ConnectionClosed) and (close := error.rcvd or error.sent) and close.reason:
        return close.reason
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens there yet"
    return str(error) or type(error).__name__


def _is_permanent_status(status_code: int) -> bool:
    return status_code < 500 and status_code not in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
