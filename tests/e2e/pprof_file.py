"""Builds and reads pprof files from their specification, sharing nothing with stacktop's writer."""
import gzip
from collections import Counter


def varint(value):
    value &= 2**64 - 1
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values, **numbered):
    """The fields from 1 up, and then others, given as f100=..."""
    pairs = [*enumerate(values, 1), *((int(key[1:]), value) for key, value in numbered.items())]
    return b"".join(field(number, value) for number, value in pairs)


class Profile:
    """As most writers do, it puts samples first and strings last. A frame is "LIBRARY!NAME",
    with "|INLINED" for each function inlined in it, or an address that has no name."""

    def __init__(self, *types):
        self.strings = {b"": 0}
        self.mappings, self.functions, self.locations = {}, {}, {}
        self.tables = self.samples = b""
        self.head = b"".join(field(1, message(*map(self.string, kind.split("/"))))
                             for kind in types)

    def string(self, text):
        raw = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
        return self.strings.setdefault(raw, len(self.strings))

    def entry(self, table, number, key, make, **numbered):
        if key not in table:
            table[key] = 10 * len(table) + 10
            encoded = field(number, message(table[key], *make(), **numbered))
            self.tables += encoded
        return table[key]

    def location(self, frame):
        library, _, names = frame.partition("!")
        mapping = self.entry(self.mappings, 3, library,
                             lambda: (0x400000, 0x500000, 0x1000, self.string(library)))
        if names.startswith("0x"):
            return self.entry(self.locations, 4, frame, lambda: (mapping, int(names, 16)))
        lines = b"".join(field(4, message(self.function(name), 10 + depth))
                         for depth, name in enumerate(reversed(names.split("|"))))
        if frame not in self.locations:
            self.locations[frame] = len(self.locations) + 1001
            self.tables += field(4, message(self.locations[frame], mapping, 0x400010) + lines)
        return self.locations[frame]

    def function(self, name):
        return self.entry(self.functions, 5, name,
                          lambda: (self.string(name), self.string(name), self.string("app.c")))

    def label(self, key, value):
        if isinstance(value, int):
            unit = self.string("milliseconds") if key == "time" else 0
            return field(3, message(self.string(key), 0, value, unit))
        return field(3, message(self.string(key), self.string(value)))

    def add(self, frames, *values, **labels):
        """The frames come outermost first."""
        ids = b"".join(varint(self.location(frame)) for frame in reversed(frames))
        self.samples += field(2, message(ids, b"".join(map(varint, values))) +
                              b"".join(self.label(*item) for item in labels.items()))
        return self

    def raw(self):
        return (self.head + self.samples + self.tables +
                b"".join(field(6, text) for text in self.strings))

    def save(self, path):
        path.write_bytes(gzip.compress(self.raw()))
        return path


def read_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def read_varints(data):
    at = 0
    while at < len(data):
        value, at = read_varint(data, at)
        yield value


def read_fields(data):
    """A message that has only varints and strings of bytes, as (number, value)."""
    at = 0
    while at < len(data):
        key, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        yield key >> 3, value


def address_stacks(path):
    """The samples of each stack: (file's name, offset) from the leaf out, and then how it ends."""
    top = list(read_fields(gzip.decompress(path.read_bytes())))
    strings = [value.decode(errors="replace") for number, value in top if number == 6]
    mappings, locations = ({fields[1]: fields for fields in (
        dict(read_fields(value)) for number, value in top if number == wanted)}
        for wanted in (3, 4))

    def place(location):
        mapping = mappings.get(location.get(2), {})
        return (strings[mapping.get(5, 0)].rpartition("/")[2],
                location.get(3, 0) - mapping.get(2, 0) + mapping.get(4, 0))

    stacks = Counter()
    for fields in (list(read_fields(value)) for number, value in top if number == 2):
        sample = dict(fields)
        labels = (dict(read_fields(value)) for number, value in fields if number == 3)
        end = next(strings[label[2]] for label in labels if strings[label[1]] == "stack")
        frames = (place(locations[each]) for each in read_varints(sample.get(1, b"")))
        stacks[(*frames, end)] += next(read_varints(sample[2]))
    return stacks


def script_lines(path, event, script):
    """An event's weight by the innermost line of the script; 0 for stacks that are not in it."""
    top = list(read_fields(gzip.decompress(path.read_bytes())))
    strings = [value.decode(errors="replace") for number, value in top if number == 6]
    functions, locations = ({fields[1]: fields for fields in (
        dict(read_fields(value)) for number, value in top if number == wanted)}
        for wanted in (5, 4))
    weights = Counter()
    for fields in (list(read_fields(value)) for number, value in top if number == 2):
        labels = (dict(read_fields(value)) for number, value in fields if number == 3)
        if not any(strings[label[1]] == "event" and strings[label[2]] == event for label in labels):
            continue
        lines = (dict(read_fields(locations[each][4])) for each in read_varints(dict(fields)[1]))
        line = next((line.get(2, 0) for line in lines
                     if strings[functions[line[1]].get(4, 0)].endswith(script)), 0)
        weights[line] += sum(list(read_varints(dict(fields)[2]))[1:])
    return weights
