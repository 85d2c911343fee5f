"""Unwinds one recording twice, with its files' unwind tables and with them hidden."""
import re
import shutil
import struct
from collections import Counter
from pathlib import Path

from binaries import run, section
from harness import BUILD, stacktop
from pprof_file import address_stacks

PT_GNU_EH_FRAME = 0x6474e550


def compare_rules(stride, *files):
    """The sums of what tests/bench/hidden_tables counts."""
    counts = Counter()
    printed = run(BUILD / "bench/hidden_tables", stride, *files)
    for key, count in re.findall(r"(\w+)=(\d+)", printed):
        counts[key] += int(count)
    return counts


def hide_tables(path):
    data = bytearray(path.read_bytes())
    first, size, count = struct.unpack_from("<Q14xHH", data, 32)  # the program headers
    for at in range(first, first + size * count, size):
        if struct.unpack_from("<I", data, at) == (PT_GNU_EH_FRAME,):
            struct.pack_into("<I", data, at, 0)
    _, at, size = section(path, ".shstrtab")
    data[at:at + size] = data[at:at + size].replace(b"_frame", b"_other")
    path.write_bytes(data)
    assert not compare_rules(1, path).total()


def stacks_of(recording, *flags):
    saved = recording.with_suffix(".pb.gz")
    stacktop("report", recording, "--no-join", "--frames", "native", "-o", saved, "--format",
             "pprof", *flags)
    return address_stacks(saved)


def compare(folder, *command):
    """Counts the samples that are whole both ways, the inferred steps, and the wrong ones."""
    recording = folder / "perf.data"
    run("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", 2000, "-m", 1024, "--call-graph",
        "dwarf,32768", "-o", recording, "--", *command)
    true = stacks_of(recording)
    for path in set(re.findall(r" r-xp (/\S+)", run("perf", "script", "-i", recording, "-F", "pid",
                                                    "--show-mmap-events"))):
        copy = folder / "symfs" / Path(path).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if Path(path).is_file():
            hide_tables(Path(shutil.copy(path, copy)))
    return judge(true, stacks_of(recording, "--symfs", folder / "symfs"))


def judge(true, inferred):
    """A stack that the tables cut is no evidence against a longer one."""
    counts, places = Counter(), Counter()
    known = {stack[:length] for stack in true for length in range(len(stack) + 1)}
    cut_ends = {stack[:-1] for stack in true if stack[-1] != "whole"}
    counts["whole with tables"] = sum(true[stack] for stack in true if stack[-1] == "whole")
    for stack, count in inferred.items():
        claimed = stack if stack[-1] == "whole" else stack[:-1]
        right = max(length for length in range(len(claimed) + 1) if claimed[:length] in known)
        is_wrong = right < len(claimed) and claimed[:right] not in cut_ends
        counts["steps"] += count * (max(right, 1) - 1 + is_wrong)
        counts["wrong"] += count * is_wrong
        counts["whole"] += count * (stack[-1] == "whole" and stack in true)
        if is_wrong or (stack[-1] != "whole" and claimed not in cut_ends):
            places["wrong" if is_wrong else "cut", claimed[right - 1]] += count
    return counts, places
