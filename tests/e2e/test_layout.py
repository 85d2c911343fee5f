"""The shape of the tree: its top level, and which folder may include which."""
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

from harness import ROOT

# Every folder of the source. Each may include only itself and those before it.
FOLDERS = """
core/base core/instant core/bpf
symbols/files symbols/elf symbols/jit symbols/kernel symbols/dso symbols/download symbols/dwarf
symbols/code symbols
unwind/arch unwind/infer unwind/rules unwind/walk unwind/join unwind
core/model core/runtime core/runtime/python core/runtime/hotspot core/runtime/v8
core/source/system core/source/perf_event core/source/event core/source/probe
core/source/event_set core/source/ring core/source/target core/source/identity
core/source/heap core/source/live
core/source/perf_data
core/profile/store core/profile/query core/profile/query/waits
core/profile/query/processes core/profile/snapshot
core/profile/annotate
core/format/io core/format/report core/format/folded core/format/pprof
core/format/text core/format/json core/format/share core/format
core/pipeline/sample core/pipeline/waits core/pipeline/memory core/pipeline/stages
core/pipeline/sinks core/pipeline/sinks/push core/pipeline/sum core/pipeline
tui/notices tui/term tui/widgets tui/state tui/rows tui/commands tui/views/timeline
tui/views/processes tui/views tui tui/options tui/cli
""".split()
SOURCES = {path.relative_to(ROOT): path.read_text() for top in ("core", "symbols", "unwind", "tui")
           for path in (ROOT / top).rglob("*.[ch]")}
STRING = r'"(?:\\.|[^"\\\n])*"'


def includes(path):
    return [type(path)(name) for name in re.findall(r'^#include "(.*)"', SOURCES[path], re.M)]


def rank(path):
    return FOLDERS.index(str(path.parent))


def test_the_top_level_is_fixed():
    names = {path.name for path in ROOT.iterdir() if not path.name.startswith(".")} - {"build"}
    assert names == {"Makefile", "README.md", "LICENSE", "tui", "core", "unwind", "symbols",
                     "tests", "man"}


def test_every_folder_is_listed_and_small():
    sizes = Counter(str(path.parent) for path in SOURCES if path.suffix == ".c")
    assert sorted(sizes) == sorted(FOLDERS)
    assert not [folder for folder, size in sizes.items() if size > 20]


def test_a_folder_includes_only_those_before_it():
    """So there is no cycle between folders."""
    assert not [f"{path} includes {header}" for path in SOURCES for header in includes(path)
                if rank(header) > rank(path)]


def test_no_header_includes_itself_through_others():
    headers = {path: includes(path) for path in SOURCES if path.suffix == ".h"}
    assert len(list(TopologicalSorter(headers).static_order())) == len(headers)


def test_a_tag_in_a_header_has_one_definition():
    """A header may only declare a tag, and the compiler then takes any struct of that name."""
    defined, public = defaultdict(list), set()
    for path, text in SOURCES.items():
        for tag, opens in re.findall(r"^(?:struct|union|enum) (\w+)( \{|;)", text, re.M):
            defined[tag] += [str(path)] if opens != ";" else []
            public |= {tag} if path.suffix == ".h" else set()
    assert "snapshot" in public
    assert not {tag: defined[tag] for tag in public if len(defined[tag]) > 1}


def test_a_file_name_is_used_once():
    names = Counter(path.name for path in SOURCES)
    assert not [name for name, count in names.items() if count > 1]


def test_only_the_screen_touches_the_terminal():
    terminal = re.compile(r"curses\.h|\bstd(out|err)\b|(?<![\w.>])(printf|puts|perror)\(")

    def code(text):
        return re.sub(rf"/\*.*?\*/|{STRING}|format\(printf", "", text, flags=re.S)

    assert not [str(path) for path, text in SOURCES.items()
                if path.parts[0] != "tui" and terminal.search(code(text))]
