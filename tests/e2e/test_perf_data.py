"""Opening perf.data: what perf records here, files built by hand, and a folder of public ones."""
import gzip
import os
import platform
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import perf_files as files
import pytest
from harness import folded, need, needs_root, stacktop, workload
from machine import need_working
from perf_files import BASE, ROUND, Event, file_form, mapped_split, pipe_form, words

both_forms = pytest.mark.parametrize("form", [file_form, pipe_form])


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data, *arguments, **options):
        (tmp_path / "made.data").write_bytes(data)
        return folded(tmp_path / "made.data", *arguments, **options)
    return open_bytes


def by_comm(report):
    weights = {}
    for frames, weight in report.stacks:
        weights[frames[0]] = weights.get(frames[0], 0) + weight
    return weights


def perf(*arguments):
    need("perf")
    run = subprocess.run(["perf", *map(str, arguments)], capture_output=True, timeout=120,
                         env={**os.environ, "DEBUGINFOD_URLS": ""})
    if run.returncode and b"perf_event_paranoid" in run.stderr:
        pytest.skip("perf may not sample here")
    assert run.returncode == 0, run.stderr
    return run.stdout


def perf_record(output, *arguments):
    return perf("record", "--no-buildid-cache", "--no-bpf-event", "-o", output, *arguments)


def record_split(output, *options, program=None):
    return perf_record(output, "-e", "cpu-clock:u", "-F", 4000, *options, "--",
                       program or workload("split.c"), 0.2)


def perf_count(path):
    return len(perf("script", "-G", "-F", "tid", "-i", path).splitlines())


@pytest.fixture(scope="module")
def dwarf_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "dwarf.data"
    record_split(path, "--call-graph", "dwarf")
    return path


def assert_split(report):
    assert report.share("main", "caller_60", "leaf") == pytest.approx(60, abs=12)
    assert report.share("main", "caller_30", "leaf") == pytest.approx(30, abs=12)


def test_public_files_give_their_counts():
    folder = os.environ.get("STACKTOP_PERF_DATA")
    if not folder:
        pytest.skip("STACKTOP_PERF_DATA names no folder of perf.data files with a samples.tsv")
    listed = dict(line.split("\t") for line in Path(folder, "samples.tsv").read_text().splitlines())
    found = {name: str(stacktop("report", Path(folder, name)).summary["samples"])
             for name in listed}
    assert listed and found == listed


def test_stacks_from_copies_are_at_least_as_long_as_perfs(dwarf_file):
    report = folded(dwarf_file, "--no-inline")
    assert_split(report)
    assert report.summary["samples"] == perf_count(dwarf_file)
    ours = {"main", "caller_60", "caller_30", "caller_10", "leaf"}
    script = perf("script", "-F", "ip,sym", "--no-inline", "-i", dwarf_file).decode()
    stacks = [re.findall(r"^\s*\w+ (.*)$", sample, re.M)[::-1] for sample in script.split("\n\n")]
    in_leaf = [stack for stack in stacks if stack[-1:] == ["leaf"]]
    assert len(in_leaf) == report.weight("leaf")
    for caller in ours:
        theirs = [stack for stack in in_leaf if caller in stack]
        mine = [(frames[1:], weight) for frames, weight in report.stacks
                if caller in frames and frames[-1] == "leaf"]
        assert sum(weight for _, weight in mine) >= len(theirs)
        assert min(len(frames) for frames, _ in mine) >= max(map(len, theirs), default=0)


def test_the_file_form_opens_from_a_pipe_and_gzipped(dwarf_file):
    data = dwarf_file.read_bytes()
    expected = folded(dwarf_file).out
    assert folded("-", input=data).out == expected
    assert folded("-", input=gzip.compress(data, 1)).out == expected


def test_the_pipe_form_with_compression():
    assert_split(folded("-", input=record_split("-", "--call-graph", "dwarf", "-z")))


def test_frame_pointer_chains(tmp_path):
    record_split(tmp_path / "fp.data", "-g", program=workload("split.c", "-O0",
                                                              "-fno-omit-frame-pointer"))
    assert_split(folded(tmp_path / "fp.data"))


def test_a_cut_off_file_keeps_its_complete_records(dwarf_file, opened):
    data = dwarf_file.read_bytes()
    report = opened(data[:len(data) // 2])
    assert "is cut off after byte" in report.err
    assert report.summary["samples"] == pytest.approx(perf_count(dwarf_file) / 2, rel=0.1)
    assert report.share("leaf") > 90


def test_a_file_whose_perf_was_killed(opened):
    event = Event()
    records = [event.comm(1, "a"), event.sample(2), event.sample(3)]
    data = bytearray(file_form([event], records))
    offset, size = struct.unpack_from("<QQ", data, 40)
    data[48:56] = bytes(8)
    report = opened(data[:offset + size], "-e", "cycles")
    assert by_comm(report) == {"a": 2}
    assert "unfinished" in report.err


def test_a_rebuilt_binary_is_never_used(tmp_path):
    program = shutil.copy(workload("split.c"), tmp_path / "split")
    record_split(tmp_path / "old.data", "--call-graph", "dwarf", program=program)
    kept = tmp_path / "symfs" / program.relative_to("/")
    kept.parent.mkdir(parents=True)
    program.rename(kept)
    shutil.copy(workload("split.c", "-O1"), program)
    report = folded(tmp_path / "old.data")
    assert report.weight() > 0 and "leaf" not in report.out
    assert str(program) in report.err
    assert_split(folded(tmp_path / "old.data", "--symfs", tmp_path / "symfs"))


@needs_root
@pytest.mark.parametrize("to_pipe", [False, True])
def test_tracepoints_have_names_and_fields(tmp_path, to_pipe):
    # perf would mount tracefs, and leave it mounted.
    need("perf", "unshare")
    need_working("libtraceevent")
    path = tmp_path / "write.data"
    run = subprocess.run(["unshare", "--mount", "perf", "record", "-N", "--no-bpf-event", "-o",
                          "-" if to_pipe else path, "-e", "syscalls:sys_enter_write", "--", "dd",
                          "if=/dev/zero", "of=/dev/null", "bs=777", "count=5", "status=none"],
                         capture_output=True)
    if run.returncode:
        pytest.skip("perf cannot record a tracepoint here")
    if to_pipe:
        path.write_bytes(run.stdout)
    report = folded(path, "-e", "syscalls:sys_enter_write", "--weight", "field:count")
    assert report.weight() == 5 * 777


@both_forms
@pytest.mark.parametrize("size", [64, 96, 136, 200])
def test_attributes_of_any_size(opened, form, size):
    first, second = Event("cycles:ppp", size=size), Event("branches", id=2, config=4, size=size)
    data = form([first, second], [first.comm(1, "a"), first.sample(2, period=7),
                                  second.sample(3, period=11)])
    assert by_comm(opened(data, "-e", "cycles")) == {"a": 7}
    assert by_comm(opened(data, "-e", "branches")) == {"a": 11}


@both_forms
def test_records_are_put_in_order_across_a_round(opened, form):
    event = Event()
    report = opened(form([event], [
        event.comm(10, "early"), event.sample(40, period=1), ROUND,
        event.sample(20, period=2), event.comm(30, "late"), event.sample(50, period=4), ROUND]))
    assert by_comm(report) == {"early": 2, "late": 5}
    assert "out of order" not in report.err


def test_a_record_too_late_to_order_is_kept_and_reported(opened):
    event = Event()
    report = opened(file_form([event], [event.sample(40), ROUND, ROUND, event.sample(20)]))
    assert report.weight() == 2
    assert "out of order" in report.err


def test_time_counts_from_the_first_record(opened):
    event, second = Event(), 10**9
    data = file_form([event], [event.comm(0, "a")] + [
        event.sample(500 * second + step * second, period=1 << step) for step in range(4)])
    assert opened(data, "--from", 0.5, "--to", 2.5).weight() == 2 + 4


@both_forms
@pytest.mark.parametrize("newer", [False, True])
def test_records_cut_across_compressed_ones(opened, form, newer):
    need("zstd")
    event = Event()
    records = [event.comm(1, "a")] + [event.sample(2 + step) for step in range(9000)]
    assert by_comm(opened(form([event], files.compressed(records, 999, newer)))) == {"a": 9000}


def test_a_hybrid_cpus_cores_add_up(opened):
    big = Event("cpu_core/cycles/P", config=4 << 32)
    small = Event("cpu_atom/cycles:ppp/", id=2, config=7 << 32)
    data = file_form([big, small], [big.sample(1, period=5), small.sample(2, period=3)])
    assert opened(data, "-e", "cycles").weight() == 8


def test_an_event_recorded_twice_is_not_doubled(opened):
    first, second = Event(), Event(id=2)
    data = file_form([first, second], [first.sample(1, period=5), second.sample(2, period=3)])
    assert opened(data, "-e", "cycles").weight() == 5


def test_a_groups_counters_are_weighted_by_their_increase(opened):
    group_with_ids = 8 | 4
    leader = Event(more=files.READ, read_format=group_with_ids)
    member = Event("branches", id=2, config=4, more=files.READ, read_format=group_with_ids)
    data = file_form([leader, member], [leader.sample(1, rest=words(2, 100, 1, 7, 2)),
                                        leader.sample(2, rest=words(2, 250, 1, 10, 2))])
    assert opened(data, "-e", "cycles").weight() == 250
    assert opened(data, "-e", "branches").weight() == 10


def test_a_loss_recorded_twice_counts_once(opened):
    event = Event()
    data = file_form([event], [event.sample(1), event.lost(2, 30), event.lost_in_all(32)])
    assert opened(data).summary["lost"] == 32


def test_lbr_call_stacks(opened):
    event = Event(more=files.BRANCH_STACK, branch_type=1 << 11)
    records, inside, _ = mapped_split(event)
    calls = words(2, inside["caller_30"], inside["leaf"], 0, inside["main"], inside["caller_30"], 0)
    report = opened(file_form([event], [*records, event.sample(3, inside["leaf"], rest=calls)]))
    assert report.weight("main", "caller_30", "leaf") == 1


def test_a_set_id_program_keeps_its_names_after_its_false_exit(opened):
    event = Event()
    (comm, mmap), inside, _ = mapped_split(event)
    samples = [event.sample(time * 10**9, inside["leaf"]) + files.ROUND for time in range(1, 11)]
    assert opened(file_form([event], [comm, event.exit(1), mmap, *samples])).weight("leaf") == 10


def test_a_wait_that_is_wrapped_in_raw_data_goes_to_its_own_thread(opened):
    bpf_output, waiter = 10, files.PID + 1
    event = Event("offcpu-time", type=files.SOFTWARE, config=bpf_output, more=files.RAW)
    records, inside, _ = mapped_split(event)
    wait = (struct.pack("<II", files.PID, waiter) + words(7_000_000) +
            files.chain(inside["leaf"], inside["caller_30"]) + words(0) + bytes(4))
    sample = event.sample(3, period=0, rest=struct.pack("<I", len(wait)) + wait)
    report = opened(file_form([event], [*records, sample]), "-t", waiter)
    assert report.weight("caller_30", "leaf") == 7000


def test_deferred_chains_are_reported(opened):
    event = Event()
    deferred = files.record(22, words(1) + files.chain(0x1000) + event.trailer(2))
    assert "deferred" not in opened(file_form([event], [event.sample(1)])).err
    assert "deferred" in opened(file_form([event], [event.sample(1), deferred])).err


@pytest.mark.parametrize("clock", [None, time.CLOCK_REALTIME, time.CLOCK_MONOTONIC])
def test_a_jitdump_needs_the_monotonic_clock(opened, clock, tmp_path):
    event = Event(clock=clock)
    records = [event.mmap(1, tmp_path / f"jit-{files.PID}.dump", BASE, 4096), event.sample(2)]
    assert ("-k mono" in opened(file_form([event], records)).err) == (clock != time.CLOCK_MONOTONIC)


def test_a_guests_address_is_not_named_as_the_hosts(opened):
    event = Event()
    records, inside, _ = mapped_split(event)
    report = opened(file_form([event], [
        *records, event.sample(3, inside["leaf"]),
        event.sample(4, inside["leaf"], period=2, misc=files.GUEST_MODE)]))
    assert (report.weight(), report.weight("leaf")) == (3, 1)


def test_a_path_with_two_build_ids_gets_no_names(opened):
    need("readelf")
    event = Event()
    records, inside, program = mapped_split(event)
    notes = subprocess.run(["readelf", "-n", program], capture_output=True, text=True).stdout
    own = files.build_id(program, bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1]))
    records.append(event.sample(3, inside["leaf"]))
    assert opened(file_form([event], records, {files.BUILD_IDS: own})).weight("leaf") == 1
    both = own + files.build_id(program, b"x" * 20)
    assert opened(file_form([event], records, {files.BUILD_IDS: both})).weight("leaf") == 0


def test_another_architectures_stack_copies_are_not_unwound(opened):
    other = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    event = Event(more=files.REGS_USER | files.STACK_USER, regs=1)
    sample = event.sample(1, rest=words(2, 0x1000, 8, 0, 8))
    report = opened(file_form([event], [sample], {files.ARCH: files.counted(other)}))
    assert report.weight() == 1
    assert f"recorded on {other}" in report.err


@pytest.mark.parametrize("damage, cause", [
    (struct.pack("<IHH", 9, 0, 0), "a damaged record"),
    (b"some stray text, from the command\n", "a damaged record"),
    (files.record(9, words(1)), "a damaged sample"),
    (Event().sample(2, period=2**63 - 1), "periods add up"),
    (files.record(81, b"not zstd at all."), "damaged zstd data"),
    (files.record(66, struct.pack("<II", 2**31, 0)), "over the limit"),
])
def test_damage_is_an_error_with_its_place(opened, damage, cause):
    event = Event()
    whole = pipe_form([event], [event.sample(1)])
    report = opened(whole + damage, status=1)
    assert re.search(rf"made\.data: at byte {len(whole)}: .*{cause}", report.err)


@pytest.mark.parametrize("data, cause", [
    (b"2ELIFREP" + bytes(200), "big-endian"),
    (b"PERFILE2" + words(104, 0), "cut off in perf.data's header"),
    (b"PERFILE2" + words(104, 144, 104, 2**60, 104, 8) + bytes(200), "list of events"),
    (file_form([Event()], [ROUND], {24: words(1)}), "--threads"),
], ids=["swapped", "short", "huge", "threads"])
def test_what_cannot_be_read_is_refused(opened, data, cause):
    assert cause in opened(data, status=1).err
