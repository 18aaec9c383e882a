"""Safe writes, and text however it was saved."""

import re

import pytest
from paths import FIXTURES, REPO

from gin_env.files import read_text, replacing, write_atomically

TEXT = 'name = "Zoë ♠ 🂡"\nsteps = 1\n'


@pytest.fixture
def read(tmp_path):
    def read(data, **limit):
        (tmp_path / "file").write_bytes(data)
        return read_text(tmp_path / "file", **limit)

    return read


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(read, mark, encoding, newline):
    assert read((mark + TEXT.replace("\n", newline)).encode(encoding)) == TEXT


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"])
def test_a_mark_alone_is_an_empty_text(read, data):
    assert read(data) == ""


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_cut_anywhere_gives_its_start_or_the_cause(read, mark, encoding):
    data, refusals = (mark + TEXT).encode(encoding), 0
    for size in range(4, len(data)):
        try:
            assert TEXT.startswith(read(data[:size])) and size % 2 == 0
        except ValueError as error:
            assert str(error).endswith("file is UTF-16 text that is cut short or damaged")
            refusals += 1
    assert refusals == (len(data) - 4) // 2 + 1  # Every odd size, and the middle of the card's surrogate pair.


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((FIXTURES / "run_v1/curve.png").read_bytes(), "is a PNG picture"),
        ((FIXTURES / "run_v1/best.safetensors").read_bytes(), "is a binary file"),
        ((FIXTURES / "release_1/env.pickle.gz").read_bytes(), "is compressed"),
        (bytes(100), "is a binary file"),
        ("Zoë".encode("cp1252"), "save it as UTF-8"),
    ],
    ids=["png", "weights", "gzip", "zeros", "cp1252"],
)
def test_what_is_not_text_is_named(read, data, cause):
    with pytest.raises(ValueError, match=cause):
        read(data)


def test_a_limit_is_named(read):
    with pytest.raises(ValueError, match="larger than the limit, 10 bytes"):
        read(b"x" * 11, limit=10)


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / ("n" * 250)
    write_atomically(path, b"earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"later")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier"


def test_no_other_module_checks_marks_or_replaces_files_by_hand():
    by_hand = re.compile(
        r"BOM_UTF|(decode|encoding=)\W*utf.(8.sig|16)|\\xff\\xfe|detect_encoding|os\.replace\(|os\.fsync\("
    )
    files = (file for package in ("gin_env", "agents", "gin_app") for file in (REPO / package).rglob("*.py"))
    assert [file.name for file in files if by_hand.search(file.read_text(encoding="utf-8"))] == ["files.py"]
