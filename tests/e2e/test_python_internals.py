"""The readers of CPython's tables and objects, against what each interpreter says itself."""
import contextlib
import functools
import json
import re
import statistics
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, WORKLOADS, need, running, workload
from pythons import evaluate, minor_version, python  # noqa: F401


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


class Target:
    """A running python_target.py, and our reader of its objects."""

    def __init__(self, stack, interpreter, *script):
        self.stack = stack
        self.process = self.start(interpreter, "-S", "-W", "ignore", WORKLOADS / "python_target.py",
                                  *(WORKLOADS / name for name in script))
        self.attach(json.loads(self.process.stdout.readline()))

    def start(self, *command):
        process = self.stack.enter_context(running(*command, stdin=subprocess.PIPE,
                                                   stdout=subprocess.PIPE, encoding="utf-8"))
        self.stack.callback(process.stdin.close)
        return process

    def attach(self, arguments):
        self.reader = self.start(BUILD / "bench/python_objects", *arguments)

    def evaluate(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, *question):
        """The reader's answer. `reads` is then the number of system calls that it took."""
        print(*question, file=self.reader.stdin, flush=True)
        reads, _, answer = self.reader.stdout.readline().rstrip("\n").split("\t")
        self.reads = int(reads)
        return answer


@pytest.fixture
def target(python):  # noqa: F811
    """Call it with the name of a script for python_target.py, or with none."""
    with contextlib.ExitStack() as stack:
        yield functools.partial(Target, stack, python)


def test_a_thread_is_named_however_its_attributes_are_kept(target):
    process = target("named_threads.py")
    threads = process.evaluate("start_every_kind()")
    assert [[ident, process.ask("thread", ident)] for ident, _ in threads] == threads


def test_a_name_takes_few_reads_among_hundreds_of_threads(target):
    process = target("named_threads.py")
    threads = process.evaluate("start_many(300)")
    process.ask("thread", threads[1][0])
    for limit in [80, 25]:
        reads = []
        for ident, name in threads:
            assert process.ask("thread", ident) == name
            reads += [process.reads] if name else []
        assert statistics.mean(reads) < limit


def test_a_name_follows_a_rename_and_ends_with_its_thread(target):
    process = target("named_threads.py")
    idents = set()
    for i in range(10):
        ident = process.evaluate(f"(thread := start('first {i}', target=turns.get)).ident")
        assert process.ask("thread", ident) == f"first {i}"
        process.evaluate(f"setattr(thread, 'name', 'later {i}')")
        assert process.ask("thread", ident) == f"later {i}"
        process.evaluate("turns.put(None), thread.join(), time.sleep(0.01)")
        assert process.ask("thread", ident) == ""
        idents.add(ident)
    assert len(idents) < 10


def test_a_thread_of_a_subinterpreter_is_named(target):
    process = target("named_threads.py")
    main = process.evaluate("start('in main').ident")
    ident = process.evaluate("start_in_subinterpreter('in other')")
    for _ in range(2):
        assert [process.ask("thread", each) for each in (main, ident)] == ["in main", "in other"]


def test_only_a_thread_that_threading_started_has_a_name(target):
    process = target("named_threads.py")
    for ident in ["threading.get_ident()", "start_foreign()", "0", "12345"]:
        assert process.ask("thread", process.evaluate(ident)) == "", ident
    for name in ["b'bytes'", "None", "'x' * 100000", "type('str', (), {})()"]:
        ident = process.evaluate(f"setattr(odd := start(), '_name', {name}) or odd.ident")
        assert process.ask("thread", ident) == "", name
    assert process.ask("thread", process.evaluate("start('named').ident")) == "named"


def test_the_thread_that_forked_is_the_main_thread_of_the_child(target):
    process = target("named_threads.py")
    process.attach(process.evaluate("fork_in_thread(serve)"))
    assert process.ask("thread", process.evaluate("threading.get_ident()")) == ""
    assert process.ask("thread", process.evaluate("start('in child').ident")) == "in child"


def test_threading_is_looked_for_again_only_after_an_import(target):
    process = target()
    process.evaluate("__import__('sys').modules.pop('threading', None)")
    assert process.ask("thread", 1) == process.ask("thread", 1) == ""
    assert process.reads < 10
    ident = process.evaluate("[(timer := __import__('threading').Timer(99, int)).start(),"
                             " setattr(timer, 'name', 'late'), timer.ident][-1]")
    assert process.ask("thread", ident) == "late"


def test_a_thread_that_keeps_changing_its_name_gets_no_other_string(target):
    process = target("named_threads.py")
    ident = process.evaluate("start_renaming()")
    names = {process.ask("thread", ident) for _ in range(3000)} - {""}
    assert len(names) > 1
    assert [name for name in names if not re.fullmatch(r"right( \d{9})?", name)] == []


def collector(path):
    rows = map(str.split, output(BUILD / "bench/python_collector", path).splitlines())
    return {range(int(start, 16), int(end, 16)) for start, end in rows}


def symbols(path, pattern, *options):
    """The bounds of the functions whose names match."""
    need("nm")
    rows = re.findall(rf"^(\w+) (\w+) [tT] {pattern}$", output("nm", "-S", *options, path), re.M)
    return {range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in rows}


def stripped(path, folder):
    need("strip")
    output("strip", "-o", folder / "stripped", path)
    return folder / "stripped"


def interpreter_files(interpreter):
    """The program and libpython, as far as they hold the interpreter."""
    library = evaluate(interpreter, "sysconfig.get_config_var('LIBDIR')")
    version = evaluate(interpreter, "sysconfig.get_config_var('LDVERSION')")
    files = [interpreter, *Path(library).glob(f"libpython{version}.so.1.0")]
    files = [Path(path) for path in files if symbols(path, "PyGC_Collect", "-D")]
    assert files
    return files


def test_a_stack_has_the_collector_only_during_a_collection(target, tmp_path):
    process = target("collections_of_garbage.py")
    path, exported = process.evaluate("locate('PyGC_Collect')")
    bias = exported - symbols(path, "PyGC_Collect", "-D").pop().start
    for functions in [collector(path), collector(stripped(path, tmp_path))]:
        for cause, expected in [("automatically", 1), ("by_call", 1), ("by_c_api", 1),
                                ("by_reference_count", 0)]:
            stack = process.evaluate(f"stack_when_freed({cause})")
            assert len(stack) > 5
            assert sum(address - 1 - bias in function for address in stack
                       for function in functions) == expected, cause


def test_the_collector_is_what_the_symbols_or_probes_say(python, tmp_path):  # noqa: F811
    need("readelf")
    for path in interpreter_files(python):
        found = collector(stripped(path, tmp_path))
        named = symbols(path, r"(?:collect|gc_collect_main)(?:\..*)?")
        probes = re.findall(r"Name: gc__\w+\s+Location: (\w+)", output("readelf", "-n", path))
        assert 1 <= len(found) <= 2, path
        assert found == named or not named, path
        assert all(any(int(probe, 16) in function for function in found) for probe in probes), path


def test_without_its_message_only_a_symbol_identifies_the_collector(python, tmp_path):  # noqa: F811
    path, changed = interpreter_files(python)[0], tmp_path / "changed"
    changed.write_bytes(path.read_bytes().replace(b"gc: collecting", b"gc: COLLECTING"))
    named = symbols(path, r"gc_collect_main(?:\..*)?") or symbols(path, r"_PyGC_Collect(?:\..*)?")
    assert collector(changed) == named
    assert collector(stripped(changed, tmp_path)) == set()


def test_another_program_has_no_collector():
    assert collector(BUILD / "bench/python_lines") == set()


@pytest.fixture
def old_target(python, target):  # noqa: F811
    if minor_version(python) > 10:
        pytest.skip("only Python 3.8 to 3.10 lack qualified names: see `make check-runtimes`")
    return target("qualified_names.py")


def test_code_has_its_qualified_name_wherever_its_function_is_kept(old_target):
    rows = old_target.evaluate("rows")
    assert len(rows) > 20
    assert [old_target.ask("code", *code) for _, *code in rows] == [name for name, *_ in rows]


def test_a_name_that_the_program_assigned_is_not_used(old_target):
    assert [old_target.ask("code", *code) for _, *code in old_target.evaluate("misleading")] == [
        "", "", ""]


def test_code_that_is_freed_or_replaced_loses_its_name(old_target):
    addresses = set()
    for i in range(20):
        code = old_target.evaluate(f"define('Class{i}')")
        assert old_target.ask("code", *code) == f"Class{i}.run"
        assert old_target.ask("code", *code[:2], "un") == ""
        old_target.evaluate(f"undefine('Class{i}')")
        assert old_target.ask("code", *code) == ""
        addresses.add(code[1])
    assert len(addresses) < 20


@pytest.mark.parametrize("module", ["argparse", "asyncio.base_events", "logging", "typing"])
def test_library_code_has_the_name_that_the_compiler_gave_it(old_target, module):
    rows, named, reads = old_target.evaluate(f"library_rows('{module}')"), 0, []
    for name, *code in rows:
        answer = old_target.ask("code", *code)
        assert answer in (name, "")
        named += answer == name
        reads.append(old_target.reads)
    assert named > 0.9 * len(rows) > 50
    assert statistics.median(reads) < 30


def layout_members():
    """The names of the members of struct python_layout, in order."""
    text = "".join((ROOT / "core" / name).read_text()
                   for name in ["instant/read_plan.h", "runtime/python/python_layout.h"])
    bodies = dict(re.findall(r"^struct (\w+) \{(.*?)^\};", text, re.M | re.S))
    return [name for tag in ["python_layout", "python_offsets", "python_object_offsets"]
            for names in re.findall(r"^\tuint16_t (.*?);", bodies[tag], re.M)
            for name in names.split(", ")]


def test_the_layout_agrees_with_the_headers(python, target):  # noqa: F811
    include = Path(evaluate(python, "sysconfig.get_path('include')"))
    if not (include / "internal/pycore_pystate.h").exists():
        pytest.skip(f"{include} has no internal headers: install python3-dev")
    program = workload("python_headers.c", f"-I{include}", f"-I{include}/internal")
    theirs = dict(line.split() for line in output(program).splitlines())
    ours = dict(zip(layout_members(), target().ask("layout").split(), strict=True))
    unchecked = {name for name, value in theirs.items() if value == "private"}
    assert set(theirs) <= set(ours)
    assert {name: ours[name] for name in ours.keys() - unchecked} == {
        name: theirs.get(name, "0") for name in ours.keys() - unchecked}
