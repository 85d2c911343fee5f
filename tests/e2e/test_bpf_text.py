"""Opening the stacks that bcc's tools and bpftrace print."""
import pytest
from text_input import as_json, events, read, saved_forms, stacks

BCC_STACKS = """
    vfs_read
    --
    read
    shop::run(int)
    -                my app (2) (100)
        3

    [Missed Kernel Stack]
    main
    -                app (101)
        5

    copy_page
    asm_exc_page_fault
    main
    -                app (101)
        7

"""
PROFILE = "Sampling at 50 Hertz of all threads by user + kernel stack for 1 secs.\n" + BCC_STACKS

OFFWAKETIME = """\
Tracing blocked time (us) by user + kernel off-CPU and waker stack... Hit Ctrl-C to end.
^C
    waker:           cat 7
    main
    write
    -
    vfs_write
    pipe_write
    --               --
    schedule
    pipe_read
    -
    read
    main
    target:          wc 8
        250
"""
WOKEN = ["wc;main;read;pipe_read_[k];schedule_[k];[woken by cat];main;write;vfs_write_[k];"
         "pipe_write_[k] 250"]

MEMLEAK = """\
Attaching to pid 9, Ctrl+C to quit.
[10:00:00] Top 10 stacks with outstanding allocations:
\t64 bytes in 1 allocations from stack
\t\tgrow+0x1f [app]
[10:00:05] Top 10 stacks with outstanding allocations:
\t128 bytes in 2 allocations from stack
\t\t0x0000000000401130\tgrow+0x1f [app]
\t\t0x0000000000401180\tmain+0x6 [app]
\t512 bytes in 4 allocations from stack
\t\t0 [<0000000000401130>] [unknown] [libz.so.1]
"""

BPFTRACE = """\
Attaching 2 probes...
^C

@[
    vfs_read+207
    do_syscall_64+70
,
    read+12
    main+9
, my app]: 2
@[,
    shop::run(int)+4
, my app]: 3
@[, , idle]: 4
@bytes[7,
\t401130 read+12 (/lib/libc.so.6)
\t401180 main+9 (/opt/app)
,
\tffffffff81001000 vfs_read+207 ([kernel.kallsyms])
]: 4096
@start[7]: 123456
@sizes[
    main+9
]: count 3, average 10, total 30
@times[
    main+9
]:
[0]                    1 |@@@@@@@@@@                |
[4, 8)                 5 |@@@@@@@@@@@@@@@@@@@@@@@@@@|
"""

EXPECTED = {
    PROFILE: ["app;main;[Missed Kernel Stack] 5", "app;main;asm_exc_page_fault_[k];copy_page_[k] 7",
              "my app (2);shop::run;read;vfs_read_[k] 3"],
    OFFWAKETIME: WOKEN,
    MEMLEAK: ["[libz.so.1] 512", "main;grow 128"],
    BPFTRACE: ["idle 4", "my app;main;read;do_syscall_64_[k];vfs_read_[k] 2", "my app;shop::run 3"],
}


@pytest.mark.parametrize("text", EXPECTED, ids=["profile", "offwaketime", "memleak", "bpftrace"])
def test_each_tool_however_it_was_saved(text):
    for data in text, *saved_forms(text):
        assert stacks(data) == EXPECTED[text], data


def test_bccs_first_line_gives_the_unit():
    assert events(PROFILE) == {"cpu-clock": ("cpu-time", 15 * 20_000_000)}
    assert events("Tracing off-CPU time (us) of PID 1 by user stack\n" + BCC_STACKS) == {
        "off-cpu": ("wait-time", 15_000)}
    assert events(MEMLEAK) == {"heap": ("bytes", 640)} and as_json(MEMLEAK)["samples"] == 6
    assert events(BCC_STACKS) == {"value": ("events", 15)}
    assert "unit of its numbers is not known" in read(BCC_STACKS).err


def test_bccs_ids_and_losses_are_kept():
    report = read(PROFILE + "WARNING: 1 stack traces could not be displayed.\n", "-p", 100)
    assert report.weight() == 3
    assert "[Missed ...]: 1 in all" in report.err and "could not be displayed" in report.err


def test_the_waker_is_a_field():
    assert stacks(OFFWAKETIME, "--by", "field:waker")[0].startswith("waker=cat;main;")


def test_stackcount():
    body = "  b'ip_output'\n  ffffffff81001000 tcp_write+0x1\n    b'app' [7]\n    12\n\n"
    for title in 'Tracing 1 functions for "ip_output"... Hit Ctrl-C to end.\n', "":
        report = read(title + body + "Detaching...\n", "--by", "pid")
        assert report.out == "app-7;tcp_write_[k];ip_output_[k] 12\n"
        assert "skipped" not in report.err


def test_bccs_folded_delimiters():
    report = read("wc;main;read;-;pipe_read;schedule;--;pipe_write;vfs_write;-;write;main;cat 250\n"
                  "app;[Missed User Stack];-;vfs_read_[k] 1\n"
                  "WARNING: 1 stack traces lost and could not be displayed.\n")
    assert sorted(report.out.splitlines()) == ["app;[Missed User Stack];vfs_read_[k] 1", *WOKEN]
    assert all(words in report.err for words in ["delimiters", "[Missed ...]", "line 3: the tool"])


def test_each_map_of_stacks_is_an_event():
    assert events(BPFTRACE) == {"@": ("events", 9), "@bytes": ("events", 4096),
                                "@sizes": ("events", 30), "@times": ("events", 6)}
    report = read(BPFTRACE, "-e", "@bytes", "--by", "field:key1")
    assert report.out == "key1=7;main;read;vfs_read_[k] 4096\n"
    assert "no units" in report.err and "@start, such as that on line 21, are left" in report.err


def test_bpftraces_doubts_are_reported():
    report = read("@[\n    a+1\n,\n    b+1\n]: 5\n@[\n    a+1\n,\n    b+1\n]: 2\n")
    assert report.out == "b;a_[k] 7\n"
    assert "the first is taken" in report.err and "printed more than once" in report.err


def test_a_stack_with_no_number_is_cut_off():
    for text, weight in (PROFILE[:-12], 8), (BPFTRACE.partition(", my app]: 3")[0], 2):
        report = read(text)
        assert report.weight() == weight and "is cut off" in report.err


REFUSED = {
    "expected a map of bpftrace's with kstack": "Attaching 1 probe...\n@[app]: 1\n",
    "expected bcc's indented frames": PROFILE.splitlines()[0],
    "line 65538: deeper than the limit": "@[\n" + "    f+1\n" * 65537,
    "line 3: the weights add up": PROFILE.splitlines()[0] + "\n    f\n    999999999999999\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_text_is_refused_with_its_cause(cause):
    assert cause in read(REFUSED[cause], status=1).err


def test_a_comma_after_a_stack_is_no_part_of_the_name():
    assert stacks("@[\n    work+2\n    main+3\n,app]: 4\n") == ["app;main;work 4"]
