"""The Timeline of a build: each lane's command and length, their order, and what ran alone."""
import re

import pytest

from harness import need, stacktop, unprivileged
from pprof_file import field, message
from terminal import terminal
from timeline_file import MS, UNIT_CPU_TIME, UNIT_WAIT_TIME, Recording

ASCII = {"NO_COLOR": "1", "LC_ALL": "C"}


class Build(Recording):
    """Processes with one thread each. Times are in milliseconds."""

    def __init__(self, seconds, event="cpu", unit=UNIT_CPU_TIME):
        super().__init__(event, unit, seconds)
        self.processes = 0

    def label(self, key, value):
        return field(100, value) if key == "process" else super().label(key, value)

    def process(self, line, start, end, load=1, pid=None, forked_as=None, **labels):
        self.processes += 1
        number, pid = self.processes, pid or 1000 + self.processes
        name = line.split()[0].split("/")[-1]
        self.tables += field(104, message(number, pid, 0, start * MS, 0, end * MS,
                                          f10=name.encode(), f11=line.encode()))
        self.tables += field(105, number)
        edges = [start, *range(start - start % 100 + 100, end, 100), end]
        for low, high in zip(edges, edges[1:]):
            self.add(["app!main", f"app!in_{number}"], 1, int((high - low) * MS * load),
                     event=self.event, time=low - low % 100, pid=pid, tid=pid, process=number,
                     comm=forked_as if forked_as and low == start else name, **labels)


def compiler(name):
    return (f"/usr/lib/gcc/cc1 -quiet {'-I include/folder ' * 12}-MMD out/{name}.d -D_GNU_SOURCE "
            f"src/{name}.c -dumpbase {name}.c -O2 -DLAST_{name.upper()} -o /tmp/cc{name:X<6}.s")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """parse.c runs alone for 1 s, ld for 2 s, and five brief steps for 20 ms each."""
    run = Build(8)
    run.process("make -j2", 10, 7900, load=0.01)
    run.process(compiler("lexer"), 100, 2000, forked_as="gcc")
    run.process(compiler("parse"), 100, 4000, load=0.5)
    run.process(compiler("emit"), 2000, 3000, pid=500)
    run.process("/usr/bin/ld -plugin lto.so -o out/app parse.o lexer.o emit.o", 4050, 6050)
    for step in range(5):
        run.process(f"strip part{step}", 7000 + 20 * step, 7020 + 20 * step, pid=500)
    return run.save(tmp_path_factory.mktemp("builds") / "build.pb")


def in_order(*rows):
    return ".*\n.*".join(rows)


def test_lanes_have_their_files_and_lengths_in_each_order(build):
    with terminal(build) as screen:
        screen.press("6")
        screen.expect("COMMAND by start", in_order(
            r"7\.89 s make -j2", r"1\.90 s cc1 … src/lexer\.c", r"3\.90 s cc1 … src/parse\.c",
            r"1\.00 s cc1 … src/emit\.c", r"2\.00 s ld … out/app", r"20\.0 ms strip part0",
            "part1", "part2", "part3", "part4"), without="gcc ")
        screen.type("slength\n")
        screen.expect("LENGTH▾", in_order("make", "parse", "ld …", "lexer", "emit"))
        screen.type("stotal\n")
        screen.expect(r"TOTAL▾.*\n.*All.*\n" + in_order(".*ld …", "parse", "lexer", "emit"))
        screen.type("salone\n")
        screen.expect("ALONE▾", in_order(
            r"2\.00 s  2\.00 s ld", r"3\.90 s  1\.00 s cc1 … src/parse",
            r"20\.0 ms 20\.0 ms strip"))
        screen.click("cc1 … src/parse")
        screen.expect_detail(r"cc1 1003  started at 0\.10 s  took 3\.90 s  alone 1\.00 s  "
                             r"CPU 1\.95 s")
        screen.press("Enter")
        screen.expect(r"100\.0%.*in_3$")
        assert screen.quit() == 0


def test_where_one_process_ran_alone_is_marked_whatever_is_filtered(build):
    """A cell is 200 ms."""
    overall = r"All  1 = alone, for 3\.10 s \(39%\) +[^1 ]{15}1{15}_{4}"
    for filters in [], ["--comm", "cc1"], ["--focus", "in_3"]:
        with terminal(build, *filters, size=(78, 24), env=ASCII) as screen:
            screen.press("6")
            screen.expect("200 ms a cell", overall)


def test_a_search_finds_any_part_of_a_line_and_a_key_shows_all_of_it(build):
    with terminal(build) as screen:
        screen.press("6")
        screen.expect("COMMAND")
        screen.type("/LAST_EMIT\n")
        screen.expect("^ cc1 500 ", "^ /usr/lib/gcc/cc1 -quiet", "E all", without="LAST_EMIT")
        screen.press("E")
        screen.expect(r"-DLAST_EMIT\s+-o\s+/tmp/ccemitXX\.s", without="E all")


def test_waiting_for_a_cpu_is_not_leaving_another_alone(tmp_path):
    run = Build(4, "wall", UNIT_WAIT_TIME)
    run.process("make all", 10, 4000, **{"field:state": "blocked", "field:reason": "child"})
    run.process("cc a.c", 1000, 4000, **{"field:state": "running"})
    run.process("cc b.c", 1000, 3000, **{"field:state": "preempted"})
    with terminal(run.save(tmp_path / "wall")) as screen:
        screen.press("6")
        screen.expect(r"1 = alone, for 1\.00 s \(25%\)")


def test_thousands_of_lanes_page_without_gaps_and_the_axis_follows(tmp_path):
    run = Build(41)
    for number in range(1, 2001):
        run.process(f"cc file{number}.c", 20 * number, 20 * number + 20)
    with terminal(run.save(tmp_path / "many")) as screen:
        screen.type("6sstart\n")
        first_page = re.findall(r"ms cc file(\d+)", screen.expect("^ 1 of 2,000", "by start"))
        screen.press("PageDown")
        text = screen.expect("by start", without=r"file1\.c")
        assert re.search(r"ms cc file(\d+)", text)[1] == first_page[-1]
        screen.type("++++")
        screen.expect("100 ms a cell, magnified")
        screen.type("/file1500\n")
        screen.expect("^ 1,500 of 2,000", r"file1500\.c +[▁-▇]$")


def test_a_command_line_stays_text(tmp_path):
    run = Build(1)
    run.process("cc \x1b]0;taken\x07\x1b[2J漢字.c", 100, 500)
    run.process("cc " + "a/" * 3000, 100, 500)
    with terminal(run.save(tmp_path / "odd")) as screen:
        screen.type("6E")
        screen.expect(r"^ cc \?\]0;taken\?\?\[2J漢字\.c")
        screen.press("Down")
        for size in (20, 6), (61, 13), (200, 60):
            screen.resize(*size)
            screen.expect("a/a/")
        assert screen.flag("pane_title") != "taken" and screen.quit() == 0


def test_a_real_build_is_recorded_with_its_files_and_lengths():
    """The compiler of slow.c lives for at least as long as its input takes to come."""
    need("make", "gcc")
    with unprivileged() as user:
        (user.folder / "quick.c").write_text("int quick(void) { return 1; }\n")
        (user.folder / "slow.c").write_text('#include "/dev/stdin"\n')
        (user.folder / "Makefile").write_text(
            "all: quick.o slow.o\n"
            "slow.o:\n\t(head -c 100000 /dev/zero | tr '\\0' ' '; sleep 0.5; echo 'int slow;') "
            "| gcc -c slow.c\n")
        stacktop("record", "-o", "saved", "--", "make", "-j2", **user.options)
        with terminal(user.folder / "saved", size=(120, 50)) as screen:
            screen.press("6")
            text = screen.expect(r"cc1 … quick\.c", r"cc1 … slow\.c")
    length, unit = re.search(r"^ *\S+% +([\d.]+) (m?s) .*cc1 … slow\.c", text, re.M).groups()
    assert float(length) * (1 if unit == "ms" else 1000) >= 500
