"""Patterns that crash glibc's regex or exhaust memory, and the POSIX syntax that PCRE2 lacks."""
import pytest
from harness import folded

STACKS = b"app;main;aaa 1\napp;main;read_all 2\napp;main;pread 4\napp;main;operator[] 8\n"


def focus(pattern, stacks=STACKS, **options):
    return folded("-", "--focus", pattern, input=stacks, **options)


def test_an_empty_back_reference_does_not_crash():
    assert focus(r"(|)(\1\1)*").weight() == 15


@pytest.mark.parametrize("flag", ["--focus", "--hide", "--comm", "--dso"])
def test_nested_counts_are_refused_as_too_large(flag):
    assert "too large" in folded("-", flag, "((a{255}){255}){255}", input=STACKS, status=2).err


@pytest.mark.parametrize("pattern, weight", [
    (r"\<read", 2), (r"read\>", 4), (r"^a{,3}$", 1), (r"^a*+a$", 1), (r"[\[]]", 8), ("^PRE", 0),
])
def test_posix_syntax_keeps_its_meaning(pattern, weight):
    assert focus(pattern, status=None).weight() == weight


def test_exponential_backtracking_still_finds_the_match():
    report = focus("^(a|aa)*b|!$", b"app;" + b"a" * 200 + b"! 3\n" + STACKS)
    assert report.weight() == 3 and "too complex" not in report.err
