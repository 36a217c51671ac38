import io
import os
import random
import stat
import struct
import tracemalloc
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidhall.archive import (
    MAX_ARCHIVE_BYTES,
    MAX_FILE_COUNT,
    MAX_UNPACKED_BYTES,
    ArchiveError,
    extract_archive,
    pack_path,
    pack_uploads,
)
from bidhall.archive.limits import MAX_ENTRY_COUNT

AGENT = {"agent.py": b"import model\n", "model.py": b"", "data/weights.json": b"[1]"}
TOKEN = f"student_{'0123456789' * 4}"


def create_zip(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as zip_file, warnings.catch_warnings(action="ignore"):
        for path, content in files.items() if isinstance(files, dict) else files:
            zip_file.writestr(path, content)
    return buffer.getvalue()


def read_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as zip_file:
        return {path: zip_file.read(path) for path in zip_file.namelist()}


def patch_last_header(data, offset, layout, value):
    """Return the zip `data` with one field of its last central header replaced."""
    patched = bytearray(data)
    struct.pack_into(layout, patched, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(patched)


def pack_zip(data):
    return pack_uploads([("upload.zip", data)])


def write_files(directory, files):
    for path, content in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content)
    return directory


@pytest.fixture(params=["directory", "zip", "browser"])
def pack_files(request, tmp_path):
    """Packs a directory named `mine` in each of the ways that a student can hand it in."""

    def pack(files):
        nested = {f"mine/{path}": content for path, content in files.items()}
        if request.param == "directory":
            return pack_path(write_files(tmp_path, nested) / "mine")
        return pack_zip(create_zip(nested)) if request.param == "zip" else pack_uploads(list(nested.items()))

    return pack


def test_every_route_gives_identical_archive(pack_files):
    archive, expected = pack_files(AGENT), pack_uploads(list(reversed(AGENT.items())))
    assert (archive.data, archive.sha256) == (expected.data, expected.sha256)
    assert (archive.name, archive.file_count, archive.omitted) == ("mine", 3, [])
    assert read_zip(archive.data) == AGENT


def test_hash_covers_paths_and_contents_but_not_compression():
    variants = [{"a": b"bc"}, {"ab": b"c"}, {"a": b"bd"}, {"a": b"b", "c": b""}]
    assert len({pack_zip(create_zip(AGENT | files)).sha256 for files in variants}) == len(variants)
    assert pack_zip(create_zip(AGENT, zipfile.ZIP_STORED)).sha256 == pack_zip(create_zip(AGENT)).sha256


def test_single_file_keeps_name_through_upload(tmp_path):
    archive = pack_path(write_files(tmp_path, {"bold.py": b"x = 1", "other.py": b""}) / "bold.py")
    assert read_zip(archive.data) == {"bold.py": b"x = 1"}
    assert pack_uploads([("bold.py.zip", archive.data)]) == archive
    assert pack_uploads([("", b""), ("bold.py", b"x = 1")]) == archive


def test_current_directory_and_zip_path_are_accepted(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "mine", AGENT))
    archive = pack_path(Path())
    assert archive.name == "mine"
    assert pack_path(write_files(tmp_path, {"mine.ZIP": create_zip(AGENT)}) / "mine.ZIP") == archive


def test_caches_environments_and_credentials_are_left_out(pack_files):
    excluded = {
        ".git/objects/ab": b"",
        "data/__pycache__/model.cpython-311.pyc": b"",
        "any-name/pyvenv.cfg": b"",
        "any-name/helper.py": b"",
        "conda/conda-meta/history": b"",
        "bidhall-memory/ad-auctions.sqlite": b"",
        "node_modules/.bin/tool": b"",
        ".env": b"KEY=1",
        "connect-lines-2.csv": b"",
        "notes.txt": f"line 1\nuse {TOKEN}".encode(),
        "run.ps1": TOKEN.replace("student", "team").encode("utf-16"),
        "run.py": f"connect(token='{TOKEN.replace('student', 'staff')}')".encode(),
    }
    kept = AGENT | {
        "venv/notes.txt": b"not an environment",
        "node_modules/lib/index.js": b"",
        "tokenizer.py": f"{TOKEN[:-1]} commit_{TOKEN[-40:]}".encode(),
    }
    archive = pack_files(kept | excluded)
    assert read_zip(archive.data) == kept
    assert archive.omitted == [
        ".env (credentials)",
        ".git/ (version control)",
        "any-name/ (virtual environment)",
        "bidhall-memory/ (memory of connected games)",
        "conda/ (virtual environment)",
        "connect-lines-2.csv (credentials)",
        "data/__pycache__/ (cache)",
        "node_modules/.bin/ (links to npm commands)",
        "notes.txt (has a token on line 2)",
        "run.ps1 (has a token on line 1)",
        "run.py (has a token on line 1)",
    ]


def test_environment_created_in_agent_directory_keeps_agent(pack_files):
    archive = pack_files(AGENT | {"pyvenv.cfg": b"", "Lib/site-packages/a.py": b"", "bin/python": b""})
    assert read_zip(archive.data) == AGENT


def test_excluded_files_do_not_count_against_limits(pack_files):
    environment = {f"env/{index}.py": b"" for index in range(MAX_FILE_COUNT)} | {"env/pyvenv.cfg": b""}
    assert pack_files(AGENT | environment).file_count == len(AGENT)


@pytest.mark.parametrize(
    "files",
    [
        {"agent.py": f"\n{TOKEN}".encode(), "model.py": b""},
        {"bidhall.toml": b'command = ["node", "./agent.js"]', "agent.js": f"\n{TOKEN}".encode()},
    ],
)
def test_token_in_main_file_is_refused_without_being_quoted(pack_files, files):
    with pytest.raises(ArchiveError, match=r"'agent\.(py|js)' has a token on line 2") as caught:
        pack_files(files)
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a.py", "b.py"], "rename the one that defines the agent to agent.py"),
        (["agent.js"], "no agent.py or bidhall.toml"),
        (["src/agent.py", "README.md"], "at its top level"),
        (["work.ipynb"], "notebook"),
        ([".env"], "no files after leaving out '.*env'"),
    ],
)
def test_missing_entry_point_is_explained(pack_files, paths, expected):
    with pytest.raises(ArchiveError, match=expected):
        pack_files(dict.fromkeys(paths, b""))


def test_finder_zip_is_normalized():
    # Finder writes decomposed UTF-8 names without the zip's UTF-8 flag.
    files = {"mine/": b"", "mine/agent.py": b"", "mine/cafXXX.txt": b"1", "mine/.DS_Store": b""}
    data = create_zip(files | {"__MACOSX/mine/._agent.py": b""}).replace(b"XXX", "e\u0301".encode())
    archive = pack_zip(data)
    assert (archive.name, read_zip(archive.data)) == ("mine", {"agent.py": b"", "caf\u00e9.txt": b"1"})


def test_windows_zip_is_normalized():
    files = {
        "mine\\": b"",
        "mine\\mine\\agent.py": b"",
        "mine\\mine\\data\\cafX.txt": b"1",
        "mine\\Thumbs.db": b"",
    }
    data = create_zip(files).replace(b"cafX", "caf\u00e9".encode("cp437"))
    assert read_zip(pack_zip(data).data) == {"agent.py": b"", "data/caf\u00e9.txt": b"1"}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["../outside.txt"], "leaves the archive"),
        (["data/../../outside.txt"], "leaves the archive"),
        (["..\\outside.txt"], "leaves the archive"),
        (["/outside.txt"], "leaves the archive"),
        (["C:outside.txt"], "leaves the archive"),
        (["../outside/"], "leaves the archive"),
        (["agent.py"], "occurs twice"),
        (["./agent.py"], "occurs twice"),
        (["agent.py/inner"], "occurs twice"),
        (["caf\u00e9", "cafe\u0301"], "occurs twice"),
        (["Agent.py"], "differ only in case"),
        (["data/a", "Data/b"], "differ only in case"),
        (["data/.. /outside.txt"], "invalid on Windows"),
        (["data/flat:tv.json"], "invalid on Windows"),
        (["NUL.txt"], "invalid on Windows"),
        (["a\x1b[2J"], "control character"),
        (["a" * 241], "longer than 240 bytes"),
        (["a/" * 20 + "b"], "more than 20 components"),
    ],
)
def test_bad_path_is_refused_before_anything_is_written(tmp_path, paths, expected):
    files = [(path, b"x") for path in ["agent.py", *paths]]
    with pytest.raises(ArchiveError, match=expected):
        pack_uploads(files)
    with pytest.raises(ArchiveError, match=expected):
        pack_zip(create_zip(files))
    with pytest.raises(ArchiveError, match=expected):
        extract_archive(create_zip(files), tmp_path / "extracted")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("offset", "layout", "value", "expected"),
    [
        (38, "<I", (stat.S_IFLNK | 0o777) << 16, "is a link"),
        (38, "<I", stat.S_IFIFO << 16, "not a regular file"),
        (8, "<H", 1, "is encrypted"),
        (10, "<H", zipfile.ZIP_BZIP2, "compression method 12"),
        (16, "<I", 0, "does not match its size or checksum"),
        (20, "<I", 10_000, "declare more data"),
        (24, "<I", 4, "does not match its size or checksum"),
        (24, "<I", MAX_UNPACKED_BYTES, "the limit is 50 MiB; its largest file is 'data/weights.json'"),
    ],
)
def test_bad_zip_header_is_refused(offset, layout, value, expected):
    with pytest.raises(ArchiveError, match=expected):
        pack_zip(patch_last_header(create_zip(AGENT), offset, layout, value))


@pytest.mark.parametrize("declared_size", [10, MAX_UNPACKED_BYTES + 1])
def test_oversized_entry_is_not_decompressed(declared_size):
    data = patch_last_header(create_zip({"agent.py": bytes(MAX_UNPACKED_BYTES + 1)}), 24, "<I", declared_size)
    tracemalloc.start()
    try:
        with pytest.raises(ArchiveError):
            pack_zip(data)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_file_count_limit_is_exact():
    files = [("agent.py", b""), *((f"data/{index}", b"") for index in range(MAX_FILE_COUNT))]
    assert pack_uploads(files[:-1]).file_count == MAX_FILE_COUNT
    with pytest.raises(ArchiveError, match="501 files, and the limit is 500; 'data' has 500"):
        pack_uploads(files)


def test_entry_count_is_limited_even_for_excluded_files():
    data = create_zip({f".git/{index}": b"" for index in range(MAX_ENTRY_COUNT)} | AGENT, zipfile.ZIP_STORED)
    with pytest.raises(ArchiveError, match="more than 20,000 files and directories"):
        pack_zip(data)


def test_compressed_size_is_limited(pack_files):
    with pytest.raises(ArchiveError, match=r"limit (is|of) 10 MiB"):
        pack_files(AGENT | {"weights.bin": random.Random(0).randbytes(MAX_ARCHIVE_BYTES)})


@pytest.mark.skipif(os.name == "nt", reason="creating links and FIFOs needs POSIX")
def test_links_and_special_files_on_disk_are_refused_unless_excluded(tmp_path):
    write_files(tmp_path, {"outside/marker": b"", "environment/pyvenv.cfg": b""})
    directory = write_files(tmp_path / "mine", AGENT)
    (directory / "env").symlink_to(tmp_path / "environment")
    assert pack_path(directory).omitted == ["env (virtual environment)"]
    for target in ("outside", "outside/marker", "missing"):
        (directory / "link").symlink_to(tmp_path / target)
        with pytest.raises(ArchiveError, match="'link' is a link"):
            pack_path(directory)
        (directory / "link").unlink()
    os.mkfifo(directory / "pipe.py")
    for path in (directory, directory / "pipe.py"):
        with pytest.raises(ArchiveError, match="not a regular file"):
            pack_path(path)


def test_missing_path_is_reported(tmp_path):
    with pytest.raises(ArchiveError, match=r"cannot read .*missing\.py"):
        pack_path(tmp_path / "missing.py")


@pytest.mark.parametrize("statement", ["import model", "from model import fit", "from parts.value import x"])
def test_single_file_that_imports_sibling_is_refused(tmp_path, statement):
    write_files(tmp_path, {"mine.py": statement.encode(), "model.py": b"", "parts/value.py": b""})
    with pytest.raises(ArchiveError, match=r"mine\.py imports (model\.py|parts/) .* submit that directory"):
        pack_path(tmp_path / "mine.py")


def test_single_file_lists_siblings_that_it_may_need(tmp_path):
    source = b"import random\ndef load():\n    import model\n    return open('data/weights.json')"
    write_files(tmp_path, AGENT | {"mine.py": source, "random.py": b""})
    hint = "(mine.py refers to it; submit the directory to include it)"
    assert pack_path(tmp_path / "mine.py").omitted == [f"data {hint}", f"model.py {hint}"]


def test_syntax_error_is_left_to_validation_game(tmp_path):
    assert pack_path(write_files(tmp_path, {"mine.py": b"def ("}) / "mine.py").file_count == 1


def test_extraction_restores_files_and_never_overwrites(tmp_path):
    files = AGENT | {"run": b"#!/bin/sh\n"}
    data = pack_uploads(list(files.items())).data
    extract_archive(data, tmp_path / "new")
    assert {path: (tmp_path / "new" / path).read_bytes() for path in files} == files
    if os.name != "nt":
        assert [path for path in files if os.access(tmp_path / "new" / path, os.X_OK)] == ["run"]
    with pytest.raises(FileExistsError):
        extract_archive(data, tmp_path / "new")


PATH_FRAGMENTS = ["a", "A", ".", "..", "/", "\\", " ", ":", "\0", "\u00e9", "\ud800", ".git", "pyvenv.cfg"]


@given(st.lists(st.lists(st.sampled_from(PATH_FRAGMENTS), max_size=5).map("".join), max_size=3))
def test_accepted_paths_stay_inside_directory_and_repack_unchanged(paths):
    try:
        archive = pack_uploads([(path, b"x") for path in ["agent.py", *paths]])
    except ArchiveError:
        return
    with TemporaryDirectory() as parent:
        extract_archive(archive.data, Path(parent, "mine"))
        assert [path.name for path in Path(parent).iterdir()] == ["mine"]
        assert pack_path(Path(parent, "mine")).data == pack_zip(archive.data).data == archive.data


def test_corrupted_zip_raises_only_archive_error():
    generator, original = random.Random(0), create_zip(AGENT)
    for _ in range(3000):
        data = bytearray(original)
        for _ in range(generator.randint(1, 4)):
            data[generator.randrange(len(data))] = generator.choice([0, 255, generator.randrange(256)])
        with suppress(ArchiveError):
            pack_zip(bytes(data[: generator.choice([None, None, generator.randrange(len(data))])]))
