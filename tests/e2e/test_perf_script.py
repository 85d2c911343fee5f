"""Opening the text of perf script: lines made here, and real output against its perf.data."""
import zlib
from collections import Counter

import pytest
from harness import folded, needs_root, stacktop, workload
from test_perf_data import perf, perf_record
from text_input import as_json, events, read, saved_forms, stacks

CHAIN = "\t          401130 work+0x10 (/opt/app)\n\t          401180 main+0x20 (/opt/app)\n\n"
TEXT = f"""\
# ========
# cmdline : perf record -g ./app 3
#
app   100/100   [000]    10.000000:    1000000 cpu-clock:pppH:
{CHAIN}\
pool 1: x 22   100/101   [001]    10.500000:    1000000 cpu-clock:pppH:
\tffffffff81001000 vfs_read+0x5 ([kernel.kallsyms])
{CHAIN}\
dd   200/200   [001]    11.000000:         40 page-faults:u:
{CHAIN}\
dd   200/200   [001]    12.000000:    1000000 cpu-clock:pppH:
{CHAIN}"""
STACKS = ["app;main;work 1", "dd;main;work 1", "pool 1: x 22;main;work;vfs_read_[k] 1"]


def roots(text, *arguments):
    return sorted(line.split(";")[0] for line in stacks(text, *arguments))


def test_time_tasks_cpus_and_periods_are_kept():
    assert stacks(TEXT) == STACKS
    assert events(TEXT) == {"cpu-clock": ("cpu-time", 3000000), "page-faults:u": ("events", 40)}
    assert roots(TEXT, "--from", "0.4s", "--to", "1s") == ["pool 1: x 22"]
    assert roots(TEXT, "-p", 100, "--by", "tid") == ["app-100", "pool 1: x 22-101"]
    assert roots(TEXT, "--by", "pid") == ["app-100", "app-100", "dd-200"]
    assert roots(TEXT, "--by", "cpu") == ["cpu0", "cpu1", "cpu1"]
    assert read(TEXT).err.count("\n") == 2  # the choice of event, and the totals


def test_it_reads_the_same_however_it_was_saved():
    for data in saved_forms(TEXT):
        assert stacks(data) == STACKS, data


# A head, and its root under --by tid, its event and its weight.
HEADS = {
    "app  1234    10.000000123:        500 cycles:ppp: ": ("app-1234", "cycles", 500),
    "app  1234 cycles: ": ("app-1234", "cycles", 1),
    "a: b 7  1234        500 cpu_core/cycles/u: ": ("a: b 7-1234", "cycles:u", 500),
    "app  1234 [003]        500 ": ("app-1234", "events", 500),
    "pool 2    10.000000: cycles: ": ("pool 2", "cycles", 1),
    "pool 2 cycles: ": ("pool 2", "cycles", 1),
    "pool 2 ": ("pool 2", "samples", 1),
    "addr2line  1234    10.000000: cycles: ": ("addr2line-1234", "cycles", 1),
    "#1  1234    10.000000: cycles: ": ("#1-1234", "cycles", 1),
    "123  1234 ": ("123-1234", "samples", 1),
    ":-1    -1/-1    [000]    10.000000: cycles: ": (":-1", "cycles", 1),
    "app  1234 [000] U     2026-01-02 03:04:05.000000    10.000000: cycles:k: ":
        ("app-1234", "cycles:k", 1),
    "app  1234 [000]    10.000000: raw_syscalls:sys_exit: NR 1 = 8":
        ("app-1234", "raw_syscalls:sys_exit", 1),
    "app  1234 [000]    10.000000: probe_app:peek: (401130)": ("app-1234", "probe_app:peek", 1),
}


@pytest.mark.parametrize("head", HEADS)
def test_any_choice_of_fields(head):
    root, event, weight = HEADS[head]
    assert stacks(f"{head}\n{CHAIN}" * 2, "--by", "tid", "-e", event) == [
        f"{root};main;work {2 * weight}"]


# A frame as printed, and its name, library and kind.
FRAMES = {
    "1 f(int, char (*)(int)) const+0x1 (/opt/my (old) app)": ("f", "my (old) app", "user"),
    "2 std::function<int (int)>::operator() (/opt/b.so (deleted))":
        ("std::function<int (int)>::operator()", "b.so", "user"),
    "3 _ZN2ns4spinEi+0x4 (/opt/app+0x1234)": ("ns::spin", "app", "user"),
    "4 memcpy@@GLIBC_2.14+0x4 (/lib/libc.so.6)": ("memcpy", "libc.so.6", "user"),
    "4 memcpy@plt+0x0 (/opt/app)": ("memcpy@plt", "app", "user"),
    "4 _ZN2ns4spinEi@plt+0x0 (/opt/app)": ("ns::spin@plt", "app", "user"),
    "5 [unknown] (/lib/libz.so.1)": ("[libz.so.1]", "libz.so.1", "user"),
    "6 [unknown] ([unknown])": ("[unknown]", "", "user"),
    "7 void a.B.run(int, long)+0x9 (/tmp/perf-7.map)": ("void a.B.run(int, long)", "[jit]", "jit"),
    "8 JS:*get a: b (x) a.js:1+2 (/tmp/perf-7.map)": ("JS:*get a: b (x) a.js:1+2", "[jit]", "jit"),
    "9 main.(*T).Run (/opt/app)": ("main.(*T).Run", "app", "user"),
    "a ext4_read+0x1 (/lib/modules/6.1/ext4.ko.xz)": ("ext4_read", "[ext4]", "kernel"),
    "c0001000 poll ([my_driver])": ("poll", "[my_driver]", "kernel"),
    "d __vdso_time ([vdso])": ("__vdso_time", "[vdso]", "user"),
    "b schedule (/boot/vmlinux-6.1)": ("schedule", "[kernel]", "kernel"),
    "ffffffff81000000 vfs_read": ("vfs_read", "[kernel]", "kernel"),
}


def test_frames_get_their_names_and_libraries():
    text = "app     1 cycles:\n" + "".join(f"\t{frame}\n" for frame in FRAMES)
    assert {(row["name"], row["library"], row["kind"]) for row in as_json(text)["functions"]
            if row["listed"]} == set(FRAMES.values())


def test_garbage_at_the_root_is_not_the_kernel():
    text = "app     1 cycles:\n\t10 main (/opt/app)\n\tfffd8118e8240489 [unknown] ([unknown])\n"
    assert stacks(text) == ["app;[unknown];main 1"]


def test_inlined_frames_and_source_lines():
    text = ("app 1 1.000000: cycles:\n\t10 peek+0x1\n  my app.h:3 (inlined)\n"
            "\t10 parse+0x1 (/opt/app)\n  app.c:20 (discriminator 2)\n"
            "\t30 start_impl (inlined)\n\t40 _start (/opt/app)\n  app[40]\n\n|3   int peek;\n")
    assert stacks(text) == ["app;_start;start_impl;parse;peek_[i] 1"]
    assert "skipped" not in read(text).err
    assert {row["name"]: row["file"] for row in as_json(text)["functions"]}["peek"] == "my app.h"


def test_samples_with_no_call_chain():
    text = ("              dd   200    10.000000:         10 cycles:      7f0000001000 add (/dd)\n"
            "              dd   200    10.100000: a:b: n = 3 ffffffff81000000 f (/vmlinux)\n")
    assert stacks(text) == ["dd;[cut: no user stack];add 10"]
    assert stacks(text, "-e", "a:b") == ["dd;[cut: no user stack];f_[k] 1"]


@pytest.mark.parametrize("field", ["               0", "    564ab436b098 table+0x0 (/opt/app)",
                                   "      1e05080021 |OP N/A|LVL N/A or N/A|BLK  N/A"])
def test_a_data_address_before_a_chain_is_no_frame(field):
    head = f"app   100    10.000000: faults: {field}\n"
    for text in head + CHAIN + head + "\n", (head + CHAIN + head + "\n").expandtabs():
        assert stacks(text) == ["app;[cut: no user stack] 1", "app;main;work 1"]


@pytest.mark.parametrize("fields", [" ABI:2    AX:0x1    BX:0x28 ", "        1f3a5040", " N/A 4K",
                                    "               0 2M 4K", " ilen: 1 insn: c3",
                                    " 0x401130/0x401180/P/-/-/0  0x401190/0x401100/M/-/-/3 "])
def test_fields_after_the_frames_are_no_part_of_them(fields):
    head = "app   100    10.000000: cycles: "
    assert stacks(f"{head}\n{CHAIN[:-1]}{fields}\n" * 2) == ["app;main;work 2"]
    assert stacks(f"{head}           401130 work+0x10 (/opt/app){fields}\n" * 2) == [
        "app;[cut: no user stack];work 2"]


def test_rates_are_not_made_of_too_little_time():
    def report(*times):
        text = "".join(f"app 1 {time:.6f}: 1000000 cpu-clock:\n{CHAIN}" for time in times)
        return stacktop("report", "-", input=text.encode())

    assert " 1.00 cores" in report(10).out and " 1.00 cores" in report(0, 0.001, 0.002).out
    deltas = report(0, 0.3, 0.001, 0.002)
    assert "4 samples" in deltas.out and "cores" not in deltas.out and "--deltatime" in deltas.err


def test_a_tracepoint_needs_neither_time_nor_frames():
    text = f"app   100 [000] a:b: n = 3\napp   100 cycles:\n{CHAIN}"
    assert events(text) == {"a:b": ("events", 1), "cycles": ("events", 1)}


def test_records_and_warnings_are_no_samples_and_loss_is_counted():
    report = read("Failed to open /tmp/perf-9.map, continuing without symbols\n"
                  "app   100 [000]     0.000000: PERF_RECORD_COMM exec: app:100/100\n" + TEXT +
                  "app   100 [000]    13.000000: PERF_RECORD_LOST lost 12\n"
                  "PERF_RECORD_FINISHED_ROUND\nWarning:\nProcessed 9 events and lost 1 chunks!\n")
    assert sorted(report.out.splitlines()) == STACKS and report.summary["lost"] == 12
    assert "lost 1 chunks!" in report.err and "3 in all, from line 1," in report.err


@pytest.mark.parametrize("foreign", ["a line from the shell\n", "\tffffffff8100Failed to open x\n"])
def test_a_chain_with_a_foreign_line_is_left_out(foreign):
    report = read(TEXT.replace("([kernel.kallsyms])\n", "([kernel.kallsyms])\n" + foreign))
    assert sorted(report.out.splitlines()) == STACKS[:2] and "left out: 1 in all" in report.err


def test_a_chain_that_is_cut_off_is_left_out():
    packer = zlib.compressobj(wbits=31)
    whole_lines = TEXT[:TEXT.rindex("\t")].encode()
    for data in TEXT[:-12], packer.compress(whole_lines) + packer.flush(zlib.Z_SYNC_FLUSH):
        report = read(data)
        assert sorted(report.out.splitlines()) == [STACKS[0], STACKS[2]]
        assert "cut off in line 19" in report.err


def test_what_is_assumed_is_said():
    err = read(f"a 1 9.000000: cycles:\n{CHAIN}a 2 1.000000: cycles:\n{CHAIN}").err
    assert "-F +pid" in err and "-F +period" in err and "at time zero: 1 in all" in err
    assert "may be cut" not in err and "may be cut" in read(TEXT.replace("main", "run")).err


REFUSED = {
    "line 65538: deeper than the limit": "a 1 1.000: e:\n" + "\t1 f\n" * 65537,
    "limit of 4,096 events": "".join(f"a 1 1.000: e{n}:\n" for n in range(4097)),
    "add up to more than": "a 1 1.000: 99999999999999999999 e:\n",
    "over nine years": "a 1 1.000: e:\na 1 999999999.000: e:\n",
    "line 2: a NUL byte": "a 1 1.000: e:\n\t1 f\0\n",
    "ends with no stack": "a 1 1.000: PERF_RECORD_EXIT(1:1):(0:0)\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_text_is_refused_with_its_cause(cause):
    assert cause in read(REFUSED[cause], status=1).err


@pytest.mark.slow
def test_many_names_keep_their_total_under_a_memory_cap():
    text = "".join(f"t{n} {n}/{n} 1.000: e:\n\t1 f{n} (/a)\n\t2 main (/a)\n\n"
                   for n in range(300000))
    assert read(text, "--max-memory", "16M").weight() == 300000


def from_main(report):
    """Weights by root and frames. perf names fewer inlined functions, and other outer ones."""
    weights = Counter()
    for frames, weight in report.stacks:
        own = [frame for frame in frames if frame == "main" or frame.startswith(("caller", "leaf"))]
        weights[frames[0], *own] += weight
    return weights


@pytest.fixture(scope="module", params=["-g", "--call-graph=dwarf", "--sample-cpu"])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "perf.data"
    perf_record(path, "-e", "cpu-clock:u", "-F", 1000, "--sample-cpu", request.param, "--",
                workload("split.c", "-g", "-fno-omit-frame-pointer", name="my app 2"), 0.1)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("options", [
    "", "--header --ns", "-F +pid,+misc", "-F -cpu", "-F -period", "-F -time", "-F -dso",
    "-F +srcline", "-F comm,tid,ip,sym", "-F comm,tid,event,ip,sym,dso", "--reltime",
    "-F comm,pid,tid,period,ip,sym,symoff", "-F tid,time,ip,sym", "-F ip,sym", "-F comm,ip,sym",
    "--show-mmap-events --show-task-events --show-lost-events"])
def test_real_text_gives_what_its_recording_gives(recording, options):
    text = perf("script", "-i", recording, *options.split())
    listed = options[3:].split(",") if options[:2] == "-F" and options[3] not in "+-" else None
    by = "tid" if not listed or {"comm", "tid"} <= set(listed) else "cpu"
    found, expected = (from_main(folded(source, "--by", by, "--weight", "samples", input=text))
                       for source in ("-", recording))
    if by == "cpu":
        expected = sum((Counter({("[no cpu]", *key[1:]): weight})
                        for key, weight in expected.items()), Counter())
    assert found == expected and sum(expected.values()) > 20
    assert "skipped" not in read(text).err


@pytest.mark.slow
@needs_root
def test_real_tracepoints_and_counters_keep_their_names_and_totals(tmp_path):
    names = ["raw_syscalls:sys_exit", "page-faults/period=3/u", "task-clock:pH"]
    perf_record(tmp_path / "data", "-g", *(f"-e{name}" for name in names), "--",
                workload("split.c"), 0.1)
    (tmp_path / "text").write_bytes(perf("script", "-i", tmp_path / "data"))
    found, expected = (sorted(line.split(" in all")[0].replace(" at 4,000 Hz", "") for line in
                              stacktop("report", tmp_path / name).out.splitlines()[1:4])
                       for name in ("text", "data"))
    assert found == expected and all("samples" in line for line in expected)
