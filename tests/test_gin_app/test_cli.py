"""What every command shares: flags, one-line errors, closed streams and progress."""

import io
import os
import sys
import threading
import warnings
from pathlib import Path

import pytest

from gin_app import progress
from gin_app.cli import main
from gin_app.commands import evaluate

FEW = ["simple", "heuristic", "--matches", "2"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GIN_DEBUG", raising=False)


def failing_with(error, monkeypatch):
    def run(args):
        raise error

    monkeypatch.setattr(evaluate, "run", run)


@pytest.mark.parametrize("flag", ["--m", "--match", "--see"])
def test_a_shortened_flag_is_refused(flag, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "simple", "simple", flag, "2"])
    assert "unrecognized arguments" in capsys.readouterr().err


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate\n9 bytes")]
)
def test_running_out_of_memory_gets_one_line(error, monkeypatch, capsys):
    failing_with(error, monkeypatch)
    assert main(["evaluate", *FEW]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("gin-rummy: error: out of memory")


def test_a_fault_in_the_users_own_code_keeps_its_traceback(monkeypatch):
    failing_with(KeyError("mine"), monkeypatch)
    with pytest.raises(KeyError):
        main(["evaluate", *FEW])


@pytest.mark.parametrize(
    "name", ["~nobody-at-all/x", "a" * 5000, "a\0b", "loop/x", "/dev/null/\udcff\x1b[2J"], ids=range(5)
)
@pytest.mark.parametrize("words", ["tournament simple simple --out", "evaluate simple", "review"])
def test_an_odd_name_gets_one_line(words, name, capsys):
    Path("loop").symlink_to("loop")
    assert main([*words.split(), name]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable() and len(line) < 4100 and "GIN_DEBUG" not in line


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_pipe_costs_no_file(stream, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", buffering=1) as closed:
        monkeypatch.setattr(sys, stream, closed)
        assert main(["tournament", *FEW, "--out", "out"]) == 141
    assert len(list(Path("out").iterdir())) == 5


def test_a_name_that_the_encoding_lacks_costs_no_figures(monkeypatch):
    Path("sparrow.py").write_text(
        "import gin_env\nclass Bot(gin_env.Scripted):\n    name = '\\u96c0'\nbot = Bot('simple')\n"
    )
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["evaluate", "sparrow:bot", *FEW[1:]]) == 0
    assert out.buffer.getvalue().startswith(rb"\u96c0 against heuristic")


def test_piped_progress_shows_the_speed_even_while_nothing_finishes(monkeypatch):
    class Log(io.StringIO):
        def flush(self):
            if "3/10" in self.getvalue():
                shown.set()

    shown = threading.Event()
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", log := Log())
    with progress.showing_progress(10, " matches") as advance:
        advance(3)
        assert shown.wait(30)
    assert "matches" in log.getvalue() and "\r" not in log.getvalue()


def test_a_path_after_an_equals_sign_may_begin_with_a_tilde(tmp_path, monkeypatch):
    home, work = tmp_path / "home", tmp_path / "work"
    home.mkdir()
    work.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.chdir(work)
    assert main(["evaluate", "simple", "expert", "--matches", "2", "--record=~/matches.jsonl"]) == 0
    assert main(["replay", "~/matches.jsonl", "--check"]) == 0
    assert main(["review", "~/matches.jsonl", "--picture=~/review.svg"]) == 0
    assert main(["dataset", "simple", "~/rows.npz", "--decisions", "10"]) == 0
    assert {file.name for file in home.iterdir()} >= {"matches.jsonl", "review.svg", "rows.npz"}
    assert not list(work.iterdir())


def test_a_command_gives_each_warning_once(monkeypatch, capsys):
    def warn_again_and_again(args):
        warnings.simplefilter("always")
        for text in ("one", "two", "one"):
            warnings.warn(text, stacklevel=1)

    monkeypatch.setattr("gin_app.commands.evaluate.run", warn_again_and_again)
    for _ in range(2):
        assert main(["evaluate", "simple", "simple"]) == 0
        assert capsys.readouterr().err == "gin-rummy: one\ngin-rummy: two\n"
