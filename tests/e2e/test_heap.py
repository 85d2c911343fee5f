"""alloc and heap: bytes by stack, against programs that allocate known amounts."""
import contextlib
import ctypes
import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import (STACKTOP, folded, need, needs_root, running, stacktop, unprivileged,
                     wait_until, workload)
from pprof_file import script_lines
from sampling import hold, thread_status

pytestmark = needs_root

KEPT, CHURNED = 20_000, 1_000_000
FAMILY = 10 * (64 + 640 + 6400 + 640_000)  # what each function asks for in one of its calls
JEMALLOC = next(Path("/usr/lib").glob("*/libjemalloc.so.2"), None)


def linked_to(allocator, source="allocations.c", cc="gcc"):
    if allocator == "jemalloc" and not JEMALLOC:
        pytest.skip("libjemalloc2 is not installed")
    flags = {"jemalloc": ["-Wl,--no-as-needed", JEMALLOC], "static glibc": ["-static"],
             "static musl": ["-static"]}
    return workload(source, "-g", *flags.get(allocator, []),
                    cc="musl-gcc" if "musl" in allocator else cc)


def by_function(path, event):
    """The bytes of each stack's last function that is not inlined."""
    totals = Counter()
    for frames, weight in folded(path, "-e", event, "--no-inline").stacks:
        totals[next(name for name in reversed(frames) if not name.endswith("_[i]"))] += weight
    return totals


def record(tmp_path, *arguments, **options):
    path = tmp_path / "memory.pb.gz"
    report = stacktop("record", "-e", "heap,alloc", "-o", path, *arguments, **options)
    assert report.summary["lost"] == 0, report
    return by_function(path, "heap"), by_function(path, "alloc"), report


class Paused:
    """A run of the workload, which writes a dot each time that it waits for a byte."""

    def __init__(self, process):
        self.process = process
        self.wait()

    def wait(self):
        assert self.process.stderr.read(1) == b"."

    def step(self):
        self.process.stdin.write(b"x")
        self.wait()


@contextlib.contextmanager
def paused(*arguments):
    with running(linked_to("glibc"), *arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                 bufsize=0) as process:
        yield Paused(process)


def is_probed(pid):
    """Whether some of its C library's code is no longer the file's, as with a breakpoint."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    found = re.search(r"(\w+)-(\w+) r-xp (\w+) .* (/.*/libc\.so.*)", maps)
    start, end, offset, path = found.groups()
    size = int(end, 16) - int(start, 16)
    with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(path, "rb") as file:
        return (os.pread(memory.fileno(), size, int(start, 16)) !=
                os.pread(file.fileno(), size, int(offset, 16)))


def is_loaded(program):
    """Asks the kernel for the first BPF program from this id on."""
    bpf, get_next_id = {"x86_64": 321, "aarch64": 280}[os.uname().machine], 11
    request = (ctypes.c_uint32 * 3)(int(program) - 1)
    status = ctypes.CDLL(None).syscall(bpf, get_next_id, request, 12)
    return status == 0 and request[1] == int(program)


def has_placed_probes(profiler, pid):
    """The first probe is in, and then the thread that places them is idle again.

    It is idle before that too, if it looked while the process was still loading its libraries.
    """
    with contextlib.suppress(FileNotFoundError):
        return (is_probed(pid) and
                any(f"Pid:\t{pid}\n" in info.read_text()
                    for info in Path(f"/proc/{profiler}/fdinfo").iterdir()) and
                any((task / "comm").read_text() == "heap-probes\n" and
                    "poll" in (task / "wchan").read_text()
                    for task in Path(f"/proc/{profiler}/task").iterdir()))


@contextlib.contextmanager
def attached(pid, path, *flags):
    """Records from before the block until its end."""
    with running(STACKTOP, "record", "-e", "heap,alloc", "-o", path, "-p", pid, *flags,
                 stderr=subprocess.PIPE, text=True) as profiler:
        wait_until(lambda: path.exists() and path.stat().st_size)
        yield profiler
        if profiler.poll() is None:
            profiler.send_signal(signal.SIGINT)
        profiler.err = profiler.communicate()[1]


@pytest.mark.parametrize("allocator", ["glibc", "musl", "jemalloc", "static glibc", "static musl"])
def test_each_function_is_exact_when_every_byte_is_sampled(allocator, tmp_path):
    heap, alloc, report = record(tmp_path, "-c", 1, "--", linked_to(allocator), "family")
    forms = ["malloc", "calloc", "realloc_of_null", "reallocarray", "aligned_alloc",
             "small_alignment", "memalign", "posix_memalign", "valloc"]
    held = {**{f"by_{form}": FAMILY for form in forms},
            "grows": 2 * FAMILY, "shrinks": FAMILY // 2, "fails": FAMILY, "before_resize": 0}
    assert {name: heap[name] for name in held} == held, report
    allocated = {**held, **{f"by_{form}": 2 * FAMILY for form in forms},
                 "before_resize": 2 * FAMILY}
    assert {name: alloc[name] for name in held} == allocated, report
    assert "unseen" not in report.err


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_new_is_charged_to_its_caller(allocator, tmp_path):
    heap, alloc, report = record(tmp_path, "-c", 1, "--",
                                 linked_to(allocator, "new_delete.cc", "g++"))
    held = {"by_new": 20_000, "by_array": 60_000, "by_nothrow": 20_000, "by_aligned": 20_480}
    assert {name: heap[name] for name in held} == held, report
    assert {name: alloc[name] // 2 for name in held} == held, report


def test_rusts_default_allocator_is_seen(tmp_path):
    need("rustc")
    program = tmp_path / "growing"
    subprocess.run(["rustc", "-O", Path(__file__).parents[1] / "workloads/growing.rs", "-o",
                    program], check=True)
    report = folded("-e", "heap", "-c", 1, "--", program)
    assert report.weight("growing::keep") == 1_000_000, report
    assert report.weight("growing::churn") == 0, report


@pytest.mark.parametrize("piece, rounds", [(CHURNED, 4000), (1000, 900)])
def test_a_small_leak_shows_beside_much_that_is_freed(piece, rounds, tmp_path):
    """With small pieces both have one size, and only about one allocation in 300 is sampled.
    The total can be off by one interval, a megabyte on a quick machine, so the leak is 18 MB."""
    heap, alloc, report = record(tmp_path, "--", linked_to("glibc"), "leak", rounds, piece)
    assert heap["keep"] >= 0.99 * heap.total() and heap["churn"] == 0, report
    assert heap.total() == pytest.approx(rounds * KEPT, rel=0.15), report
    assert alloc.total() == pytest.approx(rounds * (KEPT + CHURNED), rel=0.1), report
    assert report.summary["samples"] < rounds * (CHURNED // piece), "sampled, and not traced"
    assert "heap has what its last processes still held as they exited" in report.err


@pytest.mark.threads
@pytest.mark.parametrize("allocator", ["glibc", "musl", "jemalloc"])
def test_a_block_that_another_thread_frees_or_resizes_is_no_leak(allocator, tmp_path):
    # With so small a copy the queue holds the whole run, however slow the analyser is.
    heap, alloc, report = record(tmp_path, "--call-graph", "auto,1024", "--",
                                 linked_to(allocator), "threads", 20_000)
    mean = sum(8 << shift for shift in range(16)) / 16 / 2
    assert heap["pass_blocks"] == 0, report
    assert alloc["pass_blocks"] == pytest.approx(3 * 20_000 * mean, rel=0.1), report
    assert "unseen" not in report.err


def test_a_smaller_copy_leaves_the_rings_as_large(tmp_path):
    def largest_ring(name, *flags):
        with paused("leak", 1) as target:
            with attached(target.process.pid, tmp_path / name, *flags) as profiler:
                maps = Path(f"/proc/{profiler.pid}/maps").read_text()
        return max(int(end, 16) - int(start, 16)
                   for start, end in re.findall(r"^(\w+)-(\w+) .*perf_event", maps, re.M))

    assert largest_ring("small.pb.gz", "--call-graph", "auto,1024") == largest_ring("usual.pb.gz")


@pytest.mark.slow
def test_more_blocks_than_the_kernels_table_holds_are_sampled_more_sparsely(tmp_path):
    heap, _, report = record(tmp_path, "-c", 1, "--", linked_to("glibc"), "hoard", 300_000, 100)
    assert heap["hoard"] == pytest.approx(300_000 * 100, rel=0.01), report
    assert report.summary["samples"] < 100_000 and "inexact" not in report.err


def test_alloc_is_counted_within_the_calls_of_a_function():
    program = linked_to("glibc")
    report = folded("-e", "alloc", "-c", 1, "--around", "keep", "--", program, "leak", 50)
    assert report.weight("keep") == report.weight() == 50 * KEPT, report


def test_heap_is_not_emptied_by_a_limit_on_the_calls_length():
    report = folded("-e", "heap", "-c", 1, "--around", "keep", "--longer-than", "10s", "--",
                    linked_to("glibc"), "leak", 50)
    assert report.weight("keep") == report.weight() == 50 * KEPT, report
    assert "whatever their duration" in report.err


@pytest.mark.timed
def test_the_allocations_of_pythons_start_are_not_lost_while_bpf_loads():
    report = stacktop("report", "-e", "heap", "--", "/usr/bin/python3", "-c", "import json, re")
    assert report.summary["samples"] > 100 and report.summary["lost"] == 0, report


def test_a_python_list_that_grows_is_found_by_its_line(tmp_path):
    script = tmp_path / "grow.py"
    script.write_text("import os, time\n"
                      "def work(kept):\n"
                      "    kept.append(bytearray(20_000))\n"
                      "    bytearray(1_000_000)\n"
                      "kept = []\n"
                      "time.sleep(0.5)\n"
                      "for _ in range(2000): work(kept)\n"
                      "os._exit(0)\n")
    path = tmp_path / "python.pb.gz"
    report = stacktop("record", "-e", "heap,alloc", "-o", path, "--", "/usr/bin/python3", "-S",
                      script)
    assert "Python's objects of up to 512 bytes are not allocated with malloc" in report.err
    heap, alloc = (script_lines(path, event, "grow.py") for event in ("heap", "alloc"))
    assert heap[3] >= 0.9 * heap.total() and heap[4] == 0, heap
    assert heap.total() == pytest.approx(2000 * KEPT, rel=0.15)
    assert alloc[4] == pytest.approx(2000 * CHURNED, rel=0.1)


def test_a_running_process_has_only_what_is_new_and_is_told_so(tmp_path):
    path = tmp_path / "attached.pb.gz"
    with paused("leak", 1000) as target, attached(target.process.pid, path) as profiler:
        target.step()
    assert by_function(path, "heap")["keep"] == pytest.approx(1000 * KEPT, rel=0.15)
    assert "allocated before sampling began is unseen" in profiler.err


def test_a_child_frees_only_its_own_copy_and_takes_its_heap_with_it(tmp_path):
    path = tmp_path / "children.pb.gz"

    with paused("children") as target, attached(target.process.pid, path, "-c", 1) as profiler:
        for _ in range(2):
            target.step()
            pid = target.process.pid
            child = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
            wait_until(lambda: has_placed_probes(profiler.pid, child))
        target.step()
    assert by_function(path, "heap") == {"children": KEPT, "in_child": CHURNED}
    assert by_function(path, "alloc")["in_child"] == 2 * CHURNED
    assert "its first allocations are unseen" in profiler.err


def test_the_probes_follow_an_exec_in_another_thread_than_the_main_one(tmp_path):
    path = tmp_path / "exec.pb.gz"
    with paused("exec-in-thread") as target:
        with attached(target.process.pid, path, "-c", 1) as profiler:
            target.step()
            wait_until(lambda: has_placed_probes(profiler.pid, target.process.pid))
            target.step()
    assert by_function(path, "heap")["keep"] == 50 * KEPT


def test_a_process_without_its_main_thread_is_said_to_be_unseen():
    with paused("no-main-thread") as target:
        pid = target.process.pid
        target.process.stdin.write(b"x")
        wait_until(lambda: "zombie" in Path(f"/proc/{pid}/status").read_text())
        report = folded("-e", "heap", "-p", pid, "--duration", 0.1)
    assert f"the main thread of process {pid} has exited" in report.err


def test_ctrl_c_keeps_what_the_command_held_though_its_shell_has_not_exited(tmp_path):
    path = tmp_path / "interrupted.pb.gz"
    with running(STACKTOP, "record", "-e", "heap,rss", "-o", path, "--", "sh", "-c",
                 f"trap : INT; echo $$; {linked_to('glibc')} leak 50 2>&1; echo; read line",
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                 start_new_session=True) as profiler:
        shell = int(profiler.stdout.readline())
        assert profiler.stdout.read(1) == b"."
        child = int(Path(f"/proc/{shell}/task/{shell}/children").read_text())
        wait_until(lambda: has_placed_probes(profiler.pid, child))
        profiler.stdin.write(b"x")
        assert profiler.stdout.read(1) == b"."

        # The exit comes first, as it often does.
        hold(profiler)
        os.killpg(profiler.pid, signal.SIGINT)
        profiler.stdout.readline()
        profiler.send_signal(signal.SIGCONT)
        wait_until(lambda: not thread_status(profiler.pid, "sampler"))
        profiler.communicate()
    assert by_function(path, "heap")["keep"] == pytest.approx(50 * KEPT, rel=0.15)
    assert folded(path, "-e", "rss").weight("keep") > 0


def test_nothing_is_left_in_the_kernel_after_a_kill(tmp_path):
    with paused("leak", 100) as target:
        with attached(target.process.pid, tmp_path / "killed.pb.gz") as profiler:
            assert is_probed(target.process.pid)
            programs = re.findall(r"^prog_id:\s+(\d+)", "".join(
                info.read_text() for info in Path(f"/proc/{profiler.pid}/fdinfo").iterdir()), re.M)
            assert programs and all(map(is_loaded, programs))
            profiler.kill()
        wait_until(lambda: not is_probed(target.process.pid) and not any(map(is_loaded, programs)))
        target.step()


def test_another_process_with_the_same_library_gets_no_probe(tmp_path):
    with paused("leak") as target, paused("leak") as other:
        with attached(target.process.pid, tmp_path / "one.pb.gz"):
            assert is_probed(target.process.pid) and not is_probed(other.process.pid)
        wait_until(lambda: not is_probed(target.process.pid))


@pytest.mark.parametrize("allocator", ["glibc", "musl", "jemalloc"])
def test_a_fast_target_is_warned_of_and_is_never_single_stepped(allocator):
    report = folded("-e", "cpu,alloc", "--", linked_to(allocator), "pairs", 80_000, 100)
    assert re.search(r"allocates [\d,]+ times a second, so about \d+% of its time", report.err)
    assert report.weight("free") > 5 and report.weight("pairs", "free") == report.weight("free")
    assert "exc_int3" in report.out and "exc_debug" not in report.out


def test_an_allocator_that_cannot_be_found_is_said_to_be_unseen():
    report = folded("-e", "heap", "--", workload("allocations.c", "-static", "-s"), "leak")
    assert "allocations has no malloc that can be probed" in report.err and not report.out


def test_a_second_heap_event_is_refused_and_leaves_the_first_its_samples():
    report = folded("-e", "heap,heap/name=again/", "-c", 1, "--", linked_to("glibc"), "leak")
    assert report.weight("keep") == KEPT and "already open under another name" in report.err, report
    assert "no samples" not in report.err


def test_without_privilege_or_a_target_the_error_offers_rss():
    with unprivileged() as user:
        report = folded("-e", "heap", "--", "true", status=1, **user.options)
    assert "need root: use sudo; -e rss needs no privilege" in report.err
    assert "would slow the whole machine" in folded("-e", "alloc", "-a", status=1).err


@pytest.mark.parametrize("name", ["malloc", "memory", "leak", "Leaks"])
def test_a_word_for_memory_suggests_the_events(name):
    error = folded("-e", name, "--", "true", status=2).err
    assert all(event in error for event in ("heap", "alloc", "rss"))


@pytest.mark.parametrize("name", ["rss", "heap"])
def test_the_kernels_memory_cannot_be_asked_for(name):
    assert "takes no :k" in folded("-e", f"{name}:k", "--", "true", status=2).err
