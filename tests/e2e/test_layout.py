"""The shape of the tree: its top level, and which layer may use which."""
import re

from harness import ROOT

LAYERS = ["core/base", "symbols", "unwind", "core/source", "core/profile", "core/format",
          "core/pipeline", "tui", "tui/cli"]
SOURCES = [path.relative_to(ROOT) for top in ("core", "symbols", "unwind", "tui")
           for path in (ROOT / top).rglob("*.[ch]")]


def layer(path):
    return max(rank for rank, folder in enumerate(LAYERS) if str(path).startswith(folder + "/"))


def test_the_top_level_is_fixed():
    names = {path.name for path in ROOT.iterdir() if not path.name.startswith(".")} - {"build"}
    assert names == {"Makefile", "README.md", "LICENSE", "tui", "core", "unwind", "symbols",
                     "tests", "man"}


def test_a_layer_includes_only_those_above_it():
    upward = [(str(path), header) for path in SOURCES
              for header in re.findall(r'^#include "(.*)"', (ROOT / path).read_text(), re.M)
              if layer(header) > layer(path)]
    assert len(SOURCES) > 50 and not upward


def test_only_the_screen_touches_the_terminal():
    terminal = re.compile(r"curses\.h|\bstd(out|err)\b|(?<![\w.>])(printf|puts|perror)\(")

    def code(path):
        return re.sub(r'/\*.*?\*/|"(\\.|[^"\\\n])*"|format\(printf', "",
                      (ROOT / path).read_text(), flags=re.S)

    assert not [str(path) for path in SOURCES
                if layer(path) < LAYERS.index("tui") and terminal.search(code(path))]
