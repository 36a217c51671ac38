"""The zip file in which the staff download a competition's submissions."""

import io
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bidhall_games.tabular.csv_writer import to_csv

_INDEX_COLUMNS = (
    "team",
    "version",
    "submitted",
    "sender",
    "status",
    "assignment",
    "attempt",
    "late_days",
    "sha256",
)
MAX_DIRECTORY_NAME_LENGTH = 40


def write_submission_export(
    path: Path, submissions: Sequence[Mapping[str, Any]], load_archive: Callable[[str], bytes]
) -> None:
    """Write each of `submissions` to its own directory in the zip file at `path`, and list them in index.csv.

    `load_archive` returns the archive with the given SHA-256.
    """
    index = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as output:
        for submission in submissions:
            # A team's name may hold any character, so the id keeps two directories apart.
            team = "-".join(re.findall(r"\w+", submission["team"]))[:MAX_DIRECTORY_NAME_LENGTH]
            directory = f"{team or 'team'}-v{submission['version']}-{submission['id']}"
            index.append([directory, *(submission[column] for column in _INDEX_COLUMNS)])
            with zipfile.ZipFile(io.BytesIO(load_archive(submission["sha256"]))) as archive:
                for name in archive.namelist():
                    output.writestr(f"{directory}/{name}", archive.read(name))
        output.writestr("index.csv", to_csv(["directory", *_INDEX_COLUMNS], index))
