"""The manual keeps in step with the program."""
import re

from harness import ROOT, stacktop

MANUAL = re.sub(r"\\f[BIRP]", "", (ROOT / "man/stacktop.1").read_text().replace("\\-", "-"))
FLAG = r"(?<![\w-])(?:--[a-z][a-z-]+|-[a-zA-Z]\b)"


def tags(section):
    """The headings of a section's tagged paragraphs."""
    text = re.search(rf"^\.SH {section}\n(.*?)^\.SH", MANUAL, re.M | re.S).group(1)
    return " ".join(re.findall(r"^\.TP.*\n(.*)", text, re.M))


def test_the_manual_and_the_help_list_the_same_flags():
    lines = re.findall(r"^  (?:-\w, |    )--[\w-]+", stacktop("--help").out, re.M)
    assert len(lines) > 30
    assert set(re.findall(FLAG, tags("OPTIONS"))) == set(re.findall(FLAG, " ".join(lines)))


def test_every_file_that_the_internals_name_exists():
    named = set(re.findall(r"[\w/]+\.[ch]\b", (ROOT / "man/stacktop-internals.7").read_text()))
    present = [str(path) for top in ("core", "symbols", "unwind", "tui", "tests")
               for path in (ROOT / top).rglob("*.[ch]")]
    assert len(named) > 20
    assert not [name for name in named if not any(path.endswith("/" + name) for path in present)]
