"""An assertion for requests that need confirmation."""

import pytest

from bidhall.errors import ApiError


def confirm_change(send_request, *arguments, **body):
    """Assert that a request needs confirmation, repeat it with the code, and return the confirmation."""
    with pytest.raises(ApiError, match="Nothing was changed") as error_info:
        send_request(*arguments, **body)
    send_request(*arguments, **body, confirm=error_info.value.confirmation["code"])
    return error_info.value.confirmation
