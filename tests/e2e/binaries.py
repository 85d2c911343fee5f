"""Edits and inspects ELF files, and symbolizes their addresses with no sampling."""
import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, need, stacktop, workload


def run(*command, **options):
    need(str(command[0]))
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True,
                          **options).stdout


def named(folder, *flags, cc="gcc"):
    """A copy of the `named` workload, with DWARF, that the test may change."""
    return Path(shutil.copy(workload("named.c", "-g", "-rdynamic", *flags, cc=cc), folder))


def split_off(binary, debug, link=True):
    """Moves the symbols and DWARF to a separate file."""
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", binary, debug)
    run("strip", binary)
    if link:
        run("objcopy", f"--add-gnu-debuglink={debug}", binary)
    return debug


def replace_section(binary, name, content):
    (binary.parent / "section").write_bytes(content)
    run("objcopy", "--remove-section", name, binary)
    run("objcopy", "--add-section", f"{name}={binary.parent / 'section'}", binary)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]


def build_id_path(binary):
    return f".build-id/{build_id(binary)[:2]}/{build_id(binary)[2:]}"


def section(binary, name):
    """Its position among the headers, its offset and its size."""
    found = re.search(rf"\[ *(\d+)\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                      run("readelf", "-SW", binary))
    return int(found[1]), int(found[2], 16), int(found[3], 16)


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


def function(binary, name):
    """Its addresses."""
    start, size = re.search(rf"^(\w+) (\w+) \w {re.escape(name)}$", run("nm", "-S", binary),
                            re.M).groups()
    return range(int(start, 16), int(start, 16) + int(size, 16))


class Names:
    """The output of tests/bench/names for some addresses."""

    def __init__(self, binary, addresses, *flags, **options):
        report = stacktop(*flags, binary, program=BUILD / "bench/names", timeout=60,
                          input="".join(f"{at:x}\n" for at in addresses).encode(), **options)
        rows = [line.split("\t") for line in report.out.split("\n")[:-1]]
        self.chains = [tuple(row[:-1:2]) for row in rows]
        self.places = [tuple(row[1::2]) for row in rows]
        self.aliases = [row[-1].split() for row in rows]
        self.notices = re.findall(r"^notice: (.*)", report.err, re.M)


@contextlib.contextmanager
def with_own_map(folder, prepare, *command):
    """A command that first runs a shell line, in which $map is the path of its perf map."""
    record = Path(folder) / "pid"
    try:
        yield ["sh", "-c", f'echo $$ > {record}; map=/tmp/perf-$$.map; {prepare}; exec "$@"', "sh",
               *command]
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"/tmp/perf-{record.read_text().strip()}.map")
