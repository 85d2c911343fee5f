"""The manual pages agree with the program, the source and each other."""
import re
from collections import Counter

import pytest
from harness import ROOT, stacktop

PAGES = {path.name: re.sub(r"\\f[BIRP]", "", path.read_text().replace("\\-", "-"))
         for path in (ROOT / "man").glob("*.[1-8]")}
USER_PAGES = ["stacktop.1", "stacktop-events.7", "stacktop-stacks.7", "stacktop-scripts.7",
              "stacktop-memory.7", "stacktop-processes.7", "stacktop-screen.7",
              "stacktop-formats.7", "stacktop-diff.7", "stacktop-push.7", "stacktop-filters.7"]
FLAG = r"(?<![\w-])(?:--[a-z][a-z-]+|-[a-zA-Z]\b)"

# Flags of bcc, docker, gcc, Node, perf and sudo.
OTHER_PROGRAMS_FLAGS = {
    "--cap-add", "-f", "--perf-basic-prof", "--interpreted-frames-native-stack", "--buildid-mmap",
    "--itrace", "--threads", "-k", "-z", "--preserve-env", "-d", "--cpu-prof"}


def sources(*folders):
    return [path for folder in ("core", "symbols", "unwind", "tui", *folders)
            for path in (ROOT / folder).rglob("*.[ch]")]


def in_source(pattern):
    return {found for path in sources() for found in re.findall(pattern, path.read_text())}


def tags(section):
    """The headings of the tagged paragraphs in a section of stacktop.1."""
    text = re.search(rf"^\.SH {section}\n(.*?)^\.SH", PAGES["stacktop.1"], re.M | re.S).group(1)
    return " ".join(re.findall(r"^\.TP.*\n(.*)", text, re.M))


def flags_in_help():
    lines = re.findall(r"^  (?:-\w, |    )--[\w-]+", stacktop("--help").out, re.M)
    assert len(lines) > 30
    return set(re.findall(FLAG, " ".join(lines)))


def test_the_manual_and_the_help_list_the_same_flags():
    assert set(re.findall(FLAG, tags("OPTIONS"))) == flags_in_help()


@pytest.mark.parametrize("page", USER_PAGES)
def test_every_flag_that_a_page_mentions_exists(page):
    assert set(re.findall(FLAG, PAGES[page])) - OTHER_PROGRAMS_FLAGS <= flags_in_help()


def test_the_manual_lists_every_environment_variable():
    read = in_source(r'getenv\("(\w+)"\)')
    assert len(read) > 10
    assert read <= set(re.findall(r"\w+", tags("ENVIRONMENT")))


def test_the_manual_explains_every_marker_frame():
    markers = in_source(r'"(\[[a-z][a-zA-Z ,:]*\])"')
    not_frames = {"[heap]", "[uprobes]", "[vsyscall]", "[never]",  # words in /proc and /sys
                  "[vectors]", "[sigpage]"}
    text = "".join(PAGES[page] for page in USER_PAGES)
    assert len(markers) > 10
    assert not [marker for marker in markers - not_frames if marker not in text]


def test_references_between_pages_resolve():
    for name, text in PAGES.items():
        cited = {f"{page}.{section}"
                 for page, section in re.findall(r"(stacktop[\w-]*) ?\((\d)\)", text)}
        assert cited <= set(PAGES), name
        if name == "stacktop.1":
            assert cited | {name} == set(PAGES)
    assert set(re.findall(r"man -l man/([\w.-]+)", (ROOT / "README.md").read_text())) == set(PAGES)


def test_every_file_that_the_internals_name_exists():
    """A citation is a path from the root, or a bare name that exactly one file has."""
    named = set(re.findall(r"[\w./-]*\w\.[ch]\b", PAGES["stacktop-internals.7"]))
    counts = Counter(path.name for path in sources("tests"))
    assert len(named) > 20
    assert not sorted(name for name in named
                      if not ((ROOT / name).is_file() if "/" in name else counts[name] == 1))
