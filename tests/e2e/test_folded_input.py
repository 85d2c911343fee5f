"""Opening folded text, as stacktop writes it and as people save it."""
import gzip
import json
import signal
import struct
import subprocess
import zlib

import pytest
from harness import STACKTOP, folded, running, stacktop

TEXT = """\
Web Content;main;operator new;café 😀 12
app;[cut: copy ended];parse;peek_[i];libz.so.1+0x4910 7
app;main;read;vfs_read_[k];copy_[k] 30
java;Thread.run_[j];size_[i] 5
kworker/0:1;[cut: no user stack] 2
"""


def reread(data, *arguments, **options):
    data = data.encode() if isinstance(data, str) else data
    return folded("-", *arguments, input=data, **options)


def lines(text):
    return sorted(text.splitlines())


SAVED_AS = {
    "plain": TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no last newline": TEXT.rstrip().encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "joined files": b"".join(line.encode("utf-8-sig") for line in TEXT.splitlines(True)),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-16 unmarked": TEXT.encode("utf-16-le"),
    "utf-32": TEXT.encode("utf-32"),
    "blanks": ("\n\n" + TEXT.replace("\n", " \t\n  \n  ")).encode(),
    "comments": ("# taken on day 3\n" + TEXT + "# the end; really\n").encode(),
    "tab before weight": "".join("\t".join(line.rsplit(" ", 1))
                                 for line in TEXT.splitlines(True)).encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip in two members": gzip.compress(TEXT.encode()[:50]) + gzip.compress(TEXT.encode()[50:]),
    "gzipped utf-16": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_every_encoding_reads_as_the_same_stacks(how):
    assert lines(reread(SAVED_AS[how]).out) == lines(TEXT)


def test_the_marks_keep_their_meaning():
    assert reread(TEXT).summary == {"samples": 56, "whole": 47, "joined": 0, "cut": 9, "lost": 0}
    assert "app;main;read 30" in lines(reread(TEXT, "--no-kernel").out)
    assert reread(TEXT, "--comm", "^app$").weight() == 37
    assert reread(TEXT, "--dso", "libz").weight() == 7


def test_equal_stacks_add_up_across_many_buffers():
    assert reread("a;b;c 3\r\n" * 100000).out == "a;b;c 300000\n"


def test_latin1_is_reported():
    report = reread("app;café 1\n".encode("latin-1"))
    assert report.out == "app;café 1\n" and "Latin-1" in report.err


def test_fractions_are_rounded_with_a_notice():
    report = reread("a;b 2.5\na;c 7.0\n")
    assert lines(report.out) == ["a;b 3", "a;c 7"] and "rounded" in report.err


def test_a_differential_file_is_reported():
    assert "two numbers" in reread("a;b 1 2\na;c 3 4\n").err


@pytest.mark.parametrize("text", ["a (a.py:1) 6\n 10\n", " 10\na (a.py:1) 6\n",
                                  "a (a.py:1) 6\n10\n"])
def test_a_line_may_have_no_frames(text):
    assert lines(reread(text).out) == ["[no stack] 10", "a (a.py:1) 6"]


def functions(text):
    report = stacktop("report", "--format", "json", "-", input=text.encode())
    return {row["name"]: (row["self"][0], row["total"][0])
            for row in json.loads(report.out)["functions"] if row["listed"]}, report.err


@pytest.mark.parametrize("root", ["main", "start_thread", "java/lang/Thread.run", "app`run",
                                  "server::Worker::loop()", "run<0000000000401130>"])
def test_a_first_frame_that_is_evidently_a_function_has_its_row(root):
    text = f"{root} 70\n{root};work 30\n"
    rows, err = functions(text)
    assert rows == {root: (70, 100), "work": (30, 30)}
    assert f'"{root}" is taken as a function' in err and reread(text).out == text


def test_a_doubtful_first_frame_is_reported_as_a_thread():
    rows, err = functions("serve 70\nserve;work 30\n")
    assert rows == {"work": (30, 30)} and '"serve" is taken as a thread\'s name' in err


@pytest.mark.parametrize("root", ["app", "main"])
def test_a_name_before_the_start_of_a_stack_is_a_thread(root):
    rows, err = functions(f"{root};_start;work 3\n{root};work 1\n")
    assert rows == {"_start": (0, 3), "work": (4, 4)} and "is taken as" not in err


def test_a_program_called_main_is_known_by_a_later_line():
    rows, err = functions("main;[unknown];work 1\r\nsh;f 2\r\nmain;_start;main 3")
    assert rows["main"] == (3, 3) and rows["work"] == (1, 1) and "is taken as" not in err


def test_a_root_called_main_can_still_be_chosen_by_name():
    assert reread("main;f 3\nsh;g 1\n", "--comm", "^main$").out == "main;f 3\n"
    assert reread("main;f 3\n", "--by", "pid").out == "main;f 3\n"


@pytest.mark.parametrize("text", [
    "[unknown];f 1\n", "{main};f 1\n", "@[x]: 1\n", "version: 1\n", "events: 4\n", "app 7 1\n",
    "Attaching 2 probes 3\n", "heap profile: 2\n", "app;f 12 3.000000: x: 7\n", "add 1\ndd 2\n",
    "app;main;- 1\n", "sbcl;-;two-arg-minus 1\n", "sbcl;main;-;subtract 1\n", "ghc;f;--;g;h 1\n",
    "sbcl;-;asm_exc_page_fault_[k] 1\n"])
def test_folded_text_that_resembles_another_kind_stays_as_it_is(text):
    assert reread(text).out == text


def test_control_characters_do_not_get_through():
    report = reread("a;\x1b[2Jb\x07 1\n")
    assert report.weight() == 1 and "\x1b" not in report.out + report.err


def test_a_line_cut_off_is_left_out():
    report = reread("a;b 1\na;lon")
    assert report.out == "a;b 1\n" and "cut off in line 2" in report.err


def test_gzip_cut_off_inside_a_weight():
    packer = zlib.compressobj(wbits=31)
    report = reread(packer.compress(b"a;b 1\na;c 12") + packer.flush(zlib.Z_SYNC_FLUSH))
    assert report.out == "a;b 1\n" and "cut off in line 2" in report.err


REFUSED = {
    "is empty": b"",
    'line 2: "a;c 1,234" does not end in a weight': b"a;b 1\na;c 1,234\n",
    'line 3: "a;c -4" does not end': b"a;b 1\r\n\r\na;c -4\r\n",
    'line 1: "a;b 1,234" does not end in a weight': b"a;b 1,234\na;c 1\n",
    'line 2: "Dear reader," begins no profile; stacktop opens pprof, perf.data, the output of '
    'perf script, bcc or bpftrace, speedscope JSON, .cpuprofile, and folded': b"\nDear reader,\n",
    'line 1: "1" begins no profile': b"1\n2\n3\n",
    'line 1: "all:" begins no profile': b"all:\n\tcc -o app (x)\nsizes:\n  small\n  12\n",
    "line 1: this data, which has a NUL byte, begins no": b"\xff\xd8\xff\xe0\0\x10JFIF\0",
    "jfrconv -o collapsed": b"FLR\0\0\2\0\1" + bytes(60),
    "callgrind_annotate": b"# callgrind format\nversion: 1\npid: 7\nevents: Ir\nfn=main\n1 20\n",
    "CPU profile, which has no names; convert it with google-pprof --collapsed":
        struct.pack("<8Q", 0, 3, 0, 10000, 0, 0, 1, 0),
    "a gperftools CPU profile": struct.pack("<8I", 0, 3, 0, 10000, 0, 0, 1, 0),
    "heap profile, which has no names; convert it with google-pprof --collapsed":
        b"heap profile:   1:  64 [   1:  64] @ heapprofile\n 1: 64 [ 1: 64] @ 0x401130\n",
    "line 2: a NUL byte": b"a;b 1\na\0;c 1\n",
    "add up to more than": b"a;b 99999999999999999999999\n",
    "deeper than the limit": b"a" + b";f" * 70000 + b" 1\n",
    "longer than the limit": gzip.compress(b"a" * 20_000_000, 1),
    "damaged gzip data": gzip.compress(b"a;b 1\n")[:-8] + b"\xff" * 8,
    "is a program": b"\x7fELF" + bytes(60),
    "zstd -dc": b"\x28\xb5\x2f\xfd" + bytes(60),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_input_is_refused_with_its_cause(tmp_path, cause):
    (tmp_path / "bad").write_bytes(REFUSED[cause])
    report = stacktop("report", tmp_path / "bad", status=1)
    assert str(tmp_path / "bad") in report.err and cause in report.err


def test_an_interrupt_ends_a_wait_for_more():
    with running(STACKTOP, "report", "--format", "folded", "-", stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as process:
        # This is more than a pipe holds, so the write ends only once reading has begun.
        process.stdin.write(b"a;b 1\n" + b"\n" * 500000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        process.wait(20)
        assert process.stdout.read() == b"a;b 1\n"
