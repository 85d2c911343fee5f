"""Prints each code object of a few modules as "NAME|INPUT OF python_lines|ITS OWN LINES"."""
import argparse
import asyncio.base_events
import dis
import inspect
import itertools

# Steps that do not fit in one entry: many lines down and up again, and a long line.
LONG_STEPS = "def f(a):\n return g(" + "\n" * 5000 + "a," * 200 + ")\n"


def with_nested(code):
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from with_nested(constant)


def lines(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts = dict(dis.findlinestarts(code))
    return itertools.accumulate(map(starts.get, range(0, len(code.co_code), 2)),
                                lambda line, start: start or line)


for source in [LONG_STEPS, *map(inspect.getsource, [argparse, asyncio.base_events, dis])]:
    for code in with_nested(compile(source, "", "exec")):
        table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
        print(f"{code.co_name}|{code.co_firstlineno} {len(code.co_code)} {len(table)}",
              f"{table.hex()}|", *lines(code))
