"""The readers of CPython's tables and objects, against what each interpreter says itself."""
import subprocess

from harness import BUILD, WORKLOADS
from pythons import minor_version, python  # noqa: F401


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                          timeout=120, **options).stdout


def test_every_instruction_has_the_line_that_python_gives_it(python):  # noqa: F811
    codes = [line.split("|") for line in output(python, WORKLOADS / "line_tables.py").splitlines()]
    decoded = output(BUILD / "bench/python_lines", minor_version(python),
                     input="\n".join(table for _, table, _ in codes)).splitlines()
    assert len(decoded) == len(codes) > 200
    for (name, _, expected), lines in zip(codes, decoded):
        ours, theirs = lines.split(), expected.split()
        assert ours == theirs + ["0"] * (len(ours) - len(theirs)), name
