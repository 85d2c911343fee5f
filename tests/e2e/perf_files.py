"""Builds perf.data files byte by byte, for what this machine's perf and processor cannot record."""
import struct
import subprocess
from pathlib import Path

from harness import need, workload

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
RAW, BRANCH_STACK, REGS_USER, STACK_USER = (1 << bit for bit in range(10, 14))
HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
KERNEL_MODE, USER_MODE, GUEST_MODE = 1, 2, 5
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
TRACING_DATA, BUILD_IDS, ARCH, EVENT_NAMES = 1, 2, 6, 12
PID = 4242
BASE = 0x10000000


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def counted(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=USER_MODE):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


class Event:
    """An attribute, and the records that it would write. `more` adds to its sample type."""

    def __init__(self, name="cycles", id=1, type=HARDWARE, config=0, more=0, size=128,
                 read_format=0, branch_type=0, regs=0, clock=None):
        self.name, self.id = name, id
        sample_id_all, use_clockid = 1 << 18, (clock is not None) << 25
        self.attr = struct.pack("<IIQQQQQ24xQQ4xI", type, size, config, 1000,
                                IP | TID | TIME | ID | PERIOD | more, read_format,
                                sample_id_all | use_clockid, branch_type, regs,
                                clock or 0).ljust(size, b"\0")[:size]

    def trailer(self, time):
        return struct.pack("<IIQQ", PID, PID, time, self.id)

    def sample(self, time, ip=0x1000, period=1, rest=b"", misc=USER_MODE):
        return record(9, words(ip) + self.trailer(time) + words(period) + rest, misc)

    def comm(self, time, name):
        return record(3, struct.pack("<II", PID, PID) + padded(name) + self.trailer(time))

    def exit(self, time):
        return record(4, struct.pack("<IIIIQ", PID, 1, PID, 1, time) + self.trailer(time))

    def mmap(self, time, path, start, size):
        return record(1, struct.pack("<IIQQQ", PID, PID, start, size, 0) + padded(str(path)) +
                      self.trailer(time))

    def lost(self, time, count):
        return record(2, words(self.id, count) + self.trailer(time))

    def lost_in_all(self, count):
        return record(13, words(count) + self.trailer(0))


def chain(*addresses):
    return words(1 + len(addresses), USER_CONTEXT, *addresses)


def build_id(path, identity):
    return record(67, struct.pack("<i24s", -1, identity) + padded(str(path)))


def mapped_split(event):
    """The records that map the workload, and an address inside each of its functions."""
    need("nm")
    program = workload("split.c", "-pie", "-fPIE")
    symbols = subprocess.run(["nm", "--defined-only", program], capture_output=True, text=True,
                             check=True).stdout
    inside = {name: BASE + int(value, 16) + 4
              for value, _, name in map(str.split, symbols.splitlines())}
    return [event.comm(1, "split"), event.mmap(2, program, BASE, 0x10000)], inside, program


def running_kernel(event, text):
    """The records that identify this machine's kernel as the one recorded."""
    notes = Path("/sys/kernel/notes").read_bytes()
    identity = notes.partition(struct.pack("<III", 4, 20, 3) + b"GNU\0")[2][:20]
    mapping = struct.pack("<iIQQQ", -1, 0, text, 1 << 26, text) + padded("[kernel.kallsyms]_text")
    return [build_id("[kernel.kallsyms]", identity),
            record(1, mapping + event.trailer(0), KERNEL_MODE)]


def compressed(records, piece_size, newer=False):
    """One zstd stream, cut into records without regard for those inside it."""
    data = subprocess.run(["zstd", "-c"], input=b"".join(records), capture_output=True,
                          check=True).stdout
    pieces = [data[at:at + piece_size] for at in range(0, len(data), piece_size)]
    return [record(83, words(len(piece)) + piece + bytes(-len(piece) % 8)) if newer
            else record(81, piece) for piece in pieces]


def with_names(events, features):
    names = struct.pack("<II", len(events), len(events[0].attr)) + b"".join(
        event.attr + struct.pack("<I", 1) + counted(event.name) + words(event.id)
        for event in events)
    return sorted({EVENT_NAMES: names, **(features or {})}.items())


def pipe_form(events, records, features=None):
    return b"".join([b"PERFILE2", words(16),
                     *(record(64, event.attr + words(event.id)) for event in events),
                     *(record(80, words(bit) + body) for bit, body in with_names(events, features)),
                     *records])


def file_form(events, records, features=None):
    header_size = 104
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr + words(header_size + 8 * position, 8)
                     for position, event in enumerate(events))
    data = b"".join(records)
    data_offset = header_size + len(ids) + len(attrs)
    sections = with_names(events, features)
    table, bodies = b"", b""
    for _, body in sections:
        table += words(data_offset + len(data) + 16 * len(sections) + len(bodies), len(body))
        bodies += body
    header = b"PERFILE2" + words(header_size, len(events[0].attr) + 16, header_size + len(ids),
                                 len(attrs), data_offset, len(data), 0, 0,
                                 sum(1 << bit for bit, _ in sections), 0, 0, 0)
    return header + ids + attrs + data + table + bodies
