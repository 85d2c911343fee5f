"""Annotate on a saved profile's script functions. script_source_test.c has live processes."""
import contextlib
import os

import pytest
from harness import needs_root
from pprof_file import field
from script_file import ScriptProfile, native, script
from terminal import terminal

SOURCE = """def price(items):
\ttotal = sum(items)  # \x1b[2J
\treturn total + tax(total)

def tax(total):
\treturn total // 5
"""


@contextlib.contextmanager
def annotating(tmp_path, path, *flags, name="price", started=0):
    profile = ScriptProfile()
    profile.head += field(9, started * 10**9)
    profile.sample([script(name, str(path), 2), *native("/usr/bin/python3", "builtin_sum")], 6)
    profile.sample([script(name, str(path), 3), script("tax", str(path), 6)], 2)
    with terminal("view", profile.save(tmp_path / "p"), *flags, size=(200, 24)) as screen:
        screen.expect("75.0%")
        screen.press("a")
        yield screen


@pytest.fixture
def source(tmp_path):
    (tmp_path / "app.py").write_text(SOURCE)
    (tmp_path / "app.py").chmod(0o644)
    return tmp_path / "app.py"


def test_each_line_has_its_samples_and_enter_follows_a_call(tmp_path, source):
    with annotating(tmp_path, source) as screen:
        screen.expect(r"1 +def price", r"75\.0% +75\.0% .* 2 +total = sum\(items\)  # .+\[2J",
                      r"25\.0% .* 3 +return total \+ tax")
        screen.press("Down", "Enter")
        screen.expect("TOTAL of tax", r"100\.0% +100\.0% .* 6 +return total // 5")


def test_symfs_holds_the_scripts_of_another_machine(tmp_path, source):
    with annotating(tmp_path, "/app.py", "--symfs", tmp_path) as screen:
        screen.expect("def price")


def test_a_newer_file_is_shown_with_a_warning(tmp_path, source):
    with annotating(tmp_path, source, started=int(source.stat().st_mtime) - 60) as screen:
        screen.expect("def price", "app.py changed after the profile started")


@pytest.mark.parametrize("path, reason", [
    ("<string>", "<string> was not loaded from a file"), ("{}/gone.py", "No such file"),
    ("{}/fifo.py", "not a regular file")])
def test_without_source_the_lines_have_their_samples_and_a_reason(tmp_path, path, reason):
    os.mkfifo(tmp_path / "fifo.py")
    with annotating(tmp_path, path.format(tmp_path)) as screen:
        screen.expect(r"75\.0% .* 2 ", f"no source: .*{reason}")


@needs_root
def test_root_does_not_show_a_private_file_that_a_profile_names(tmp_path, source):
    source.chmod(0o600)
    with annotating(tmp_path, source) as screen:
        screen.expect("app.py is private", without="def price")


@pytest.mark.parametrize("frame, reason", [("[garbage collection]", "no function of the script"),
                                           ("run (app.py)", "no line numbers")])
def test_a_frame_with_no_lines_says_so(tmp_path, frame, reason):
    (tmp_path / "p").write_text(f"app;{frame} 1\n")
    with terminal("view", tmp_path / "p") as screen:
        screen.expect("100.0%")
        screen.press("a")
        screen.expect(reason)
