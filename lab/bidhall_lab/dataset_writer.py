"""Write a data set's CSV files incrementally, one game at a time."""

import csv
from collections.abc import Mapping
from itertools import chain
from pathlib import Path


class DatasetWriter:
    """Appends to part files in `temp_directory`. A table has one part file for each distinct header."""

    def __init__(self, temp_directory: Path) -> None:
        self._temp_directory = temp_directory
        self._parts: dict[str, dict[bytes, Path]] = {}

    def append_csv(self, file_name: str, content: bytes) -> None:
        """Append the rows of `content`, a CSV file with a header, to the table `file_name`."""
        header, _, rows = content.partition(b"\r\n")
        parts = self._parts.setdefault(file_name, {})
        is_new_part = header not in parts
        if is_new_part:
            part_count = sum(map(len, self._parts.values()))
            parts[header] = self._temp_directory / f"{part_count}.csv"
        with parts[header].open("ab") as file:
            file.write(content if is_new_part else rows)

    def move_files(self, output_directory: Path) -> None:
        """Merge each table's part files, and then move all tables to `output_directory`."""
        staging_directory = self._temp_directory / "staging"
        for file_name, parts in self._parts.items():
            path = staging_directory / file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            if len(parts) == 1:
                next(iter(parts.values())).rename(path)
            else:
                _merge_parts(parts, path)
        output_directory.mkdir(exist_ok=True)
        for entry in staging_directory.iterdir():
            entry.rename(output_directory / entry.name)


def _merge_parts(parts: Mapping[bytes, Path], output_path: Path) -> None:
    """Write the union of the columns of `parts`, with empty cells where a part lacks a column."""
    headers = csv.reader(header.decode("utf-8-sig") for header in parts)
    with output_path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(chain(*headers))))
        writer.writeheader()
        for part in parts.values():
            with part.open(encoding="utf-8-sig", newline="") as rows:
                writer.writerows(csv.DictReader(rows))
