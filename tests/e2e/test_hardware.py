"""Counters that this machine lacks: simulated by pmu_shim.c, or in files built by hand."""
import os
import re
from pathlib import Path

import perf_files as files
import pytest
from harness import folded, needs_root, running, stacktop, workload
from perf_files import Event, file_form, mapped_split, words
from sampling import needs_two_cpus, shim

FORMAT = {"format/event": "config:0-7", "format/umask": "config:8-15",
          "format/ldlat": "config1:0-15"}
AMD = {"cpu": {"type": 4, **FORMAT}, "ibs_op": {"type": 11}}
INTEL = {"cpu": {"type": 4, **FORMAT, "events/cpu-cycles": "event=0x3c",
                 "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
                 "events/mem-loads-aux": "event=0x03,umask=0x82"}}
HYBRID = {"cpu_core": {"type": 4, "cpus": 0}, "cpu_atom": {"type": 10, "cpus": 1}}
BIG_LITTLE = {"armv8_cortex_a53": {"type": 8, "cpus": 0},
              "armv8_cortex_a72": {"type": 9, "cpus": 1}}


@pytest.fixture
def on_processor(tmp_path):
    """Profiles `split`, and returns the report with the counters that were opened."""
    def profile(pmus, driver, *arguments, share=1, status=0):
        for pmu, contents in pmus.items():
            for name, text in contents.items():
                (tmp_path / pmu / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / pmu / name).write_text(f"{text}\n")
        log = tmp_path / "log"
        log.write_text("")
        target = [] if {"-p", "-a"} & set(arguments) else ["--", workload("split.c"), 0.3]
        report = folded(*arguments, *target, status=status,
                        **shim("pmu_shim.c", pmus=tmp_path, driver=driver, log=log, share=share))
        report.opened = set(log.read_text().splitlines())
        report.kinds = {line.partition(" cpu=")[0] for line in report.opened}
        return report
    return profile


@needs_root
@pytest.mark.parametrize("event, kind", [
    ("cycles:pp", "type=0 config=0 precise=2"), ("cycles:P", "type=0 config=0 precise=2"),
    ("ibs_op//", "type=11 config=0 precise=0"),
    ("ibs_op/period=1000000/", "type=11 config=0 precise=0")])
def test_amd_keeps_its_precision(on_processor, event, kind):
    report = on_processor(AMD, "amd", "-e", event)
    assert report.kinds == {kind} and "precision" not in report.err
    assert report.share("main", "caller_60", "leaf") > 40


@needs_root
def test_older_ibs_samples_whole_cpus_only(on_processor):
    assert on_processor(AMD, "amd-6.1", "-e", "cycles:pp", "-a", "--duration", 0.1).kinds == {
        "type=0 config=0 precise=2"}
    assert "precision 0, not 2" in on_processor(AMD, "amd-6.1", "-e", "cycles:pp").err
    assert "with -a" in on_processor(AMD, "amd-6.1", "-e", "ibs_op//", status=1).err


@needs_root
def test_what_ibs_cannot_exclude_is_reported(on_processor):
    assert "cannot leave out guests" in on_processor(AMD, "amd", "-e", "cycles:ppH").err
    assert "neither :u nor :k" in on_processor(AMD, "amd", "-e", "ibs_op//u", status=1).err


@pytest.mark.parametrize("event", ["mem-loads", "cpu/mem-loads,ldlat=30/P"])
def test_loads_get_their_group_leader(on_processor, tmp_path, event):
    report = on_processor(INTEL, "intel", "-e", event, "--by", "field:level")
    assert {kind.split()[1] for kind in report.kinds} == {"config=0x1cd"}
    assert report.share("main", "caller_60", "leaf") > 40


def test_cycles_as_newer_perf_writes_it(on_processor):
    assert on_processor(INTEL, "intel", "-e", "cpu/cycles/P").kinds == {"type=0 config=0 precise=3"}


@needs_two_cpus
@pytest.mark.parametrize("driver, configs", [("arm-6.1", ["0", "0"]),
                                             ("any", ["0x800000000", "0x900000000"])])
def test_big_little(on_processor, driver, configs):
    report = on_processor(BIG_LITTLE, driver, "-e", "cycles")
    assert report.opened == {f"type=0 config={config} precise=0 cpu={cpu}"
                             for cpu, config in enumerate(configs)}
    assert "falling back" not in report.err and report.weight("leaf")


@needs_two_cpus
@pytest.mark.parametrize("share", [1, 2])
@pytest.mark.parametrize("pmus, flags", [(HYBRID, []), (INTEL, ["-C", 1])], ids=["hybrid", "-C"])
@pytest.mark.timed
@pytest.mark.slow
def test_multiplexing_is_scaled_on_some_cpus(on_processor, pmus, flags, share):
    with running(workload("split.c"), 60) as target:
        os.sched_setaffinity(target.pid, {1})
        report = on_processor(pmus, "any", "-e", "cycles", "-c", 10**6, *flags, "-p", target.pid,
                              "--duration", 1.5, share=share)
    assert ("scaled estimates" in report.err) == (share > 1)
    scale = report.weight() / report.summary["samples"] / 10**6
    assert scale == 1 if share == 1 else 1.5 < scale < 2.05, report


@pytest.fixture
def saved(tmp_path):
    def save(events, records, name="made.data"):
        (tmp_path / name).write_bytes(file_form(events, records))
        return tmp_path / name
    return save


@pytest.mark.parametrize("precise, chain, expected", [
    ("leaf", ["leaf", "caller_30", "main"], "main;caller_30;leaf"),
    ("caller_30", ["leaf", "caller_30", "main"], "main;caller_30"),
    ("leaf", ["caller_30", "main"], "main;caller_30;leaf"),
], ids=["same function", "called since", "returned since"])
def test_the_precise_address_is_the_leaf(saved, precise, chain, expected):
    event = Event("cycles:pp", more=files.CALLCHAIN)
    records, inside, _ = mapped_split(event)
    sample = event.sample(3, inside[precise] + 2, rest=files.chain(*map(inside.get, chain)))
    path = saved([event], [*records, sample])
    report = folded(path)
    [(frames, _)] = report.stacks
    assert ";".join(frames[frames.index("main"):]) == expected
    assert ("had ended" in report.err) == (precise not in chain)


def test_a_precise_user_address_has_no_kernel_frames_under_it(saved):
    event = Event("cycles:pp", more=files.CALLCHAIN)
    records, inside, _ = mapped_split(event)
    chain = words(5, files.KERNEL_CONTEXT, 0xffffffff81000000, files.USER_CONTEXT, inside["leaf"],
                  inside["main"])
    report = folded(saved([event], [*records, event.sample(3, inside["leaf"] + 2, rest=chain)]))
    assert [frames[-2:] for frames, _ in report.stacks] == [["main", "leaf"]]


@needs_root
@pytest.mark.parametrize("precise, expected", [("vfs_read", ["ksys_read", "vfs_read"]),
                                               ("ksys_read", ["ksys_read"]),
                                               ("fput", ["ksys_read", "vfs_read", "fput"])])
def test_the_precise_address_in_the_kernel(saved, precise, expected):
    at = {name: int(address, 16) for address, name in re.findall(
        r"^(\w+) [tT] (_text|vfs_read|ksys_read|fput)$", Path("/proc/kallsyms").read_text(), re.M)}
    if len(at) < 4 or not at["_text"]:
        pytest.skip("/proc/kallsyms lacks these functions, or their addresses")
    event = Event("cycles:pp", more=files.CALLCHAIN)
    chain = words(3, files.KERNEL_CONTEXT, at["vfs_read"] + 8, at["ksys_read"] + 8)
    sample = event.sample(3, at[precise] + 4, rest=chain, misc=files.KERNEL_MODE)
    report = folded(saved([event], [*files.running_kernel(event, at["_text"]), sample]))
    [(frames, _)] = report.stacks
    assert [frame.removesuffix("_[k]") for frame in frames if frame.endswith("_[k]")] == expected


@pytest.mark.parametrize("wanted, weight", [("cycles", 5), ("cycles:P", 5), ("cpu/cycles/P", 5),
                                            ("mem-loads", 7), ("instructions", 3)])
def test_events_are_found_without_their_pmu(saved, wanted, weight):
    events = [Event("instructions:u", id=1), Event("cpu/cycles/P", id=2),
              Event("cpu_core/mem-loads,ldlat=30/P", id=3)]
    path = saved(events, [event.sample(1, period=period)
                          for event, period in zip(events, (3, 5, 7))])
    assert folded(path, "-e", wanted).weight() == weight


def test_a_baseline_from_an_older_perf_has_the_same_event(saved):
    other, old, new = Event("instructions", id=1), Event("cycles:P", id=2), Event("cpu/cycles/P")
    before = saved([other, old], [other.sample(1), old.sample(2)], "before.data")
    report = stacktop("report", "--base", before, saved([new], [new.sample(1)]))
    assert "compared instead" not in report.err and "instructions" not in report.out
    assert "No function's share has changed" in report.out
