"""Records and databases from earlier versions open without loss."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from bidhall_games import Record, get_game_type, verify
from bidhall_server.course.staff import issue_admin_token
from bidhall_server.db.backup import restore_backup
from bidhall_server.db.database import FILE_NAME, Database, get_database_url
from harness.servers import ThreadServer

STORED_DIRECTORY = Path(__file__).parent


def find_paths(pattern):
    return sorted(path.relative_to(STORED_DIRECTORY).as_posix() for path in STORED_DIRECTORY.glob(pattern))


def assert_contains(actual, expected, location):
    """Assert that `actual` equals `expected`, except that its dicts may have additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{location}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_contains(*pair, f"{location}[{index}]")
    else:
        assert actual == (pytest.approx(expected) if isinstance(expected, float) else expected), location


@pytest.mark.parametrize("name", find_paths("*/*.bidhall"))
def test_stored_record_loads_renders_and_verifies(name):
    record = Record.load(STORED_DIRECTORY / name)
    assert record.game == Path(name).stem
    assert sorted(record.names) == ["Alpha", "Ünïcode 队"]
    assert len(next(iter(record.tables().values()))) > 0
    assert record.charts()
    if record.engine == get_game_type(record.game).version:
        assert verify(record) == []


@pytest.mark.parametrize("name", find_paths("*/course.sqlite"))
def test_stored_course_gives_same_responses_on_both_databases(name, tmp_path, database):
    url = get_database_url(tmp_path, database)
    shutil.copy(STORED_DIRECTORY / name, tmp_path / FILE_NAME)
    if database:
        restore_backup(tmp_path / FILE_NAME, url)
    with closing(Database(url)) as migrated_database:
        migrated_database.migrate()
        with migrated_database.begin_transaction() as session:
            token = issue_admin_token(session, renew=True)
    with closing(ThreadServer(tmp_path, database, token=token)) as server:
        answers_path = (STORED_DIRECTORY / name).with_name("answers.json")
        for path, expected in json.loads(answers_path.read_text("utf-8")).items():
            response = server.admin.request("GET", path)
            actual = response.content.decode("utf-8-sig") if path.endswith(".csv") else response.json()
            if path == "/log":
                actual = actual[1:]  # the newest entry records the new token
            assert_contains(actual, expected, path)
