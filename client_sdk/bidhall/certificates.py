"""The certificate authorities that the REST client and live play trust."""

import ssl

from bidhall.errors import ConnectError


def create_ssl_context() -> ssl.SSLContext:
    """Return a context that trusts `SSL_CERT_FILE`, or else certifi's authorities.

    Python's own list is empty on a fresh macOS. Raises `ConnectError` if the file cannot be loaded.
    """
    import httpx  # slow to import, and a direct ws:// connection does not need it

    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise ConnectError(f"cannot load the certificates that SSL_CERT_FILE names: {error}") from None
