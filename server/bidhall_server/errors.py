"""The server's exceptions. Each `RequestError` carries the HTTP status that reports it."""

from bidhall.errors import BidhallError


class RequestError(BidhallError):
    """A request holds an invalid value."""

    status = 422


class AuthenticationError(RequestError):
    """A request has no valid token."""

    status = 401


class ForbiddenError(RequestError):
    """The request's token lacks a permission."""

    status = 403


class NotFoundError(RequestError):
    """An object does not exist, or is hidden from the request's token."""

    status = 404


class ConflictError(RequestError):
    """A request is not valid in the current state."""

    status = 409


class RateLimitError(RequestError):
    """A request exceeds a limit on how often it may be made."""

    status = 429


class UnavailableError(RequestError):
    """The database does not accept writes."""

    status = 503


class StorageError(BidhallError):
    """The database cannot be opened or used by this server."""
