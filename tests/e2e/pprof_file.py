"""Builds pprof files from their specification, sharing nothing with stacktop's writer."""
import gzip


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
