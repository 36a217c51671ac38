"""Valid and invalid requests generated from the OpenAPI schema.

`BIDHALL_FUZZ` sets the number of requests for each route.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

from bidhall_server.middleware import rate_limit

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.fixture
def disabled_rate_limit(monkeypatch):
    monkeypatch.setattr(rate_limit, "TOKEN_BURST", 10**9)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)  # it is stricter than SQLite
def test_generated_requests_cause_no_server_error_or_schema_violation(disabled_rate_limit, server, tmp_path):
    stage = {"name": "q", "kind": "assignment", "games": 9, "reference": "baseline", "closes": "2098-01-01"}
    server.create_competition(time_zone="UTC", stages=[stage | {"points": [[0, 0], [1, 1]]}])
    server.add_teams("Alpha", "Beta")
    server.post_to_stage("q", "start")
    server.play_attempt("Alpha", assignment="q", games=1)
    path_values = {"competition": "ads", "stage": "q", "game_id": 1, "table": "days"}  # avoids a 404
    settings = {"parameters": {f"path.{name}": value for name, value in path_values.items()}}
    (tmp_path / "schemathesis.toml").write_text(tomli_w.dumps(settings))
    example_count = os.environ.get("BIDHALL_FUZZ")
    process = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/openapi.json"),
            *("--url", server.url, "--header", f"Authorization: Bearer {server.token}", "--checks", CHECKS),
            *(
                "--phases",
                "examples,coverage,fuzzing" if example_count else "examples,fuzzing",
                "--max-examples",
                example_count or "5",
            ),
            *("--seed", "1", "--suppress-health-check", "all", "--no-color"),
        ],
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert server.admin.get("/health")["status"] == "ok"
