"""`bidhall submit` against an HTTP server that sends scripted responses."""

import json
import threading
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

import bidhall
from bidhall.archive import pack_path, pack_uploads
from bidhall.cli import main
from bidhall.cli.admin.client import AdminClient
from bidhall.submission import SubmissionError

DISCONNECT = (None, None)
TRACEBACK = 'Traceback (most recent call last):\n  File "agent.py", line 7, in act\nKeyError: 3'


def create_response(status, **fields):
    return 200, {
        "id": 17,
        "competition": "ads",
        "team": "Alpha",
        "version": 3,
        "name": "mine",
        "sha256": "ab" * 32,
        "submitted": "2030-01-01T00:00:00Z",
        "sender": "Ada",
        "status": status,
        "message": "",
        "log": "",
        "assignment": None,
        "attempt": None,
        "attempts": None,
        "late_days": 0,
    } | fields


class ScriptedHandler(BaseHTTPRequestHandler):
    """Sends `server.responses` in order, repeating the last, and records each request."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        responses = self.server.responses
        status, body = responses.pop(0) if len(responses) > 1 else responses[0]
        if status is not None:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def do_POST(self):
        header = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = BytesParser().parsebytes(header + self.rfile.read(int(self.headers["Content-Length"])))
        self.server.parts = [
            (
                part.get_param("name", header="Content-Disposition"),
                part.get_filename(),
                part.get_payload(decode=True),
            )
            for part in form.get_payload()
        ]
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def http_server(tmp_path, monkeypatch):
    (tmp_path / "mine" / ".git").mkdir(parents=True)
    (tmp_path / "mine" / "agent.py").write_text("x = 1")
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.requests, server.responses = [], [create_response("accepted")]
        monkeypatch.setenv("BIDHALL_SERVER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BIDHALL_TOKEN", "secret")
        monkeypatch.setattr("bidhall.submission.MIN_POLL_SECONDS", 0.001)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run_submit(*options):
    return CliRunner().invoke(main, ["submit", "mine", *options], catch_exceptions=False)


def test_archive_is_uploaded_and_polled_until_accepted(http_server, tmp_path):
    http_server.responses = [*[create_response("validating")] * 2, create_response("accepted")]
    result = run_submit()
    assert result.exit_code == 0
    assert "Left out .git/ (version control)" in result.stdout
    assert "Version 3 was accepted for Alpha in ads" in result.stdout and "attempt" not in result.stdout
    poll = ("GET", "/api/submissions/17", "Bearer secret")
    assert http_server.requests == [("POST", "/api/submissions", "Bearer secret"), poll, poll]
    [(field, file_name, content)] = http_server.parts
    stored = pack_uploads([(file_name, content)])
    assert (field, stored.name, stored.sha256) == ("files", "mine", pack_path(tmp_path / "mine").sha256)


@pytest.mark.parametrize(("late_days", "expected"), [(0, "on time"), (1, "1 day late"), (2, "2 days late")])
def test_attempt_and_lateness_are_printed(http_server, tmp_path, late_days, expected):
    http_server.responses = [
        create_response("accepted", assignment="hw", attempt=2, attempts=3, late_days=late_days)
    ]
    (tmp_path / "token.txt").write_text("from-file\n")
    result = run_submit("--assignment", "hw", "--competition", "ads", "--token-file", "token.txt")
    assert f"It spent attempt 2 of 3 at hw, {expected}." in result.stdout
    assert http_server.parts[:2] == [("competition", None, b"ads"), ("assignment", None, b"hw")]
    assert http_server.requests[0][2] == "Bearer from-file"


def test_failure_prints_log_as_text_and_exits_with_1(http_server):
    failure = create_response(
        "failed", message="act raised KeyError\x1b[2J", log=f"\x1b]0;title\a\n{TRACEBACK}"
    )
    http_server.responses = [create_response("validating"), failure]
    result = CliRunner().invoke(main, ["submit", "mine"], color=True)
    assert result.exit_code == 1 and TRACEBACK in result.stdout
    assert "version 3 failed: act raised KeyError" in result.stderr and "no attempt" in result.stderr
    assert "\x1b" not in result.output


def test_function_returns_submission_or_raises(http_server):
    assert bidhall.submit("mine").version == 3
    http_server.responses = [create_response("failed", message="act raised KeyError", log=TRACEBACK)]
    with pytest.raises(SubmissionError, match="KeyError") as caught:
        bidhall.submit("mine")
    assert caught.value.submission.log == TRACEBACK


def test_polling_survives_server_restart(http_server):
    outage = [DISCONNECT, (502, b"Bad Gateway"), (429, {"detail": "slow down"})]
    http_server.responses = [create_response("validating"), *outage, create_response("accepted")]
    assert run_submit().exit_code == 0
    assert [method for method, *_ in http_server.requests] == ["POST", "GET", "GET", "GET", "GET"]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (create_response("validating"), "no result after"),
        ((401, {"detail": "token revoked"}), "token revoked"),
    ],
)
def test_missing_result_says_submission_is_stored(http_server, response, expected):
    http_server.responses = [create_response("validating"), response]
    with pytest.raises(SubmissionError, match=f"{expected}.*version 3 is stored.*/me"):
        bidhall.submit("mine", timeout=0.3)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ((429, {"detail": "30 submissions an hour"}), "30 submissions an hour"),
        (DISCONNECT, "/me before submitting again"),
        ((504, b"Gateway Timeout"), "/me before submitting again"),
        ((413, b"<html>"), "larger than"),
        ((200, b"<html>"), "bidhall server"),
        ((200, {"id": 1}), "did not answer with a submission"),
    ],
)
def test_failed_upload_is_explained_and_not_retried(http_server, response, expected):
    http_server.responses = [response]
    result = run_submit()
    assert result.exit_code == 1 and expected in result.stderr
    assert len(http_server.requests) == 1


def test_bad_input_sends_no_request(http_server, tmp_path, monkeypatch):
    assert "--assignment is empty" in run_submit("--assignment", "").stderr
    (tmp_path / "mine" / "agent.py").rename(tmp_path / "mine" / "agent.js")
    assert "no agent.py or bidhall.toml" in run_submit().stderr
    monkeypatch.delenv("BIDHALL_TOKEN")
    assert "a token is needed" in run_submit().stderr
    assert not http_server.requests


def test_admin_upload_carries_confirmation_code(http_server):
    with AdminClient(None, None, "1234") as client:
        client.upload_files("/agents", [("a.py", b"1"), ("b.py", b"2")], name="house", role=None)
    fields = [("name", None, b"house"), ("confirm", None, b"1234")]
    assert http_server.parts == [*fields, ("files", "a.py", b"1"), ("files", "b.py", b"2")]
