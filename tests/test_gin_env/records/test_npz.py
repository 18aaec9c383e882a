"""Arrays that are written a few rows at a time."""

import zipfile

import numpy as np
import pytest

from gin_env.records.npz import write_npz


def written(path, parts, compress):
    with path.open("xb") as file:
        write_npz(file, {"label": "x"}, ["wide", "narrow"], iter(parts), compress)
    return path


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.parametrize("sizes", [[1], [9, 1], [3, 120_000, 7]])
def test_numpy_reads_the_parts_as_whole_arrays(sizes, compress, tmp_path):
    rng = np.random.default_rng(0)
    parts = [(rng.random((size, 2, 3), np.float32), rng.random(size) < 0.5) for size in sizes]
    path = written(tmp_path / "a.npz", parts, compress)
    with np.load(path) as loaded:
        assert loaded["label"] == "x"
        for name, pieces in zip(["wide", "narrow"], zip(*parts, strict=True), strict=True):
            np.testing.assert_array_equal(loaded[name], np.concatenate(pieces), strict=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("compress", [True, False])
def test_each_members_own_header_agrees_with_the_directory(compress, tmp_path):
    """NumPy reads only the directory, but a program that streams the file reads only the headers."""
    path = written(tmp_path / "a.npz", [(np.zeros((5000, 4)), np.arange(5000))], compress)
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
        for member in archive.infolist()[1:]:
            assert path.read_bytes()[member.header_offset :].startswith(member.FileHeader(zip64=True))
            assert (member.compress_size < member.file_size) == compress
