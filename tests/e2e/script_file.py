"""Builds saved profiles with script frames, from stacktop-profile(5)."""
import os

from pprof_file import Profile, field, message

USER, KERNEL, JIT, MARK, SCRIPT = range(5)


def script(name, path="", line=0):
    return (SCRIPT, path, name, line)


def native(path, *names, kind=USER):
    return [(kind, path, name, 0) for name in names]


class ScriptProfile(Profile):
    """A frame is (kind, path, name, line). Tables come before the samples that use them."""

    def __init__(self):
        super().__init__("samples/count", "cpu/nanoseconds")
        self.head += field(101, message(self.string("cpu"), 1, 10**6, 1000))

    def location(self, frame):
        kind, path, name, line = frame
        file = self.string(path if kind == SCRIPT else "")
        mapping = self.entry(self.mappings, 3, (kind, path),
                             lambda: (0, 2**63, 0, self.string(path)), f100=kind,
                             f101=self.string(os.path.basename(path)), f102=bool(path))
        function = self.entry(self.functions, 5, (name, file),
                              lambda: (self.string(name), self.string(name), file))
        return self.entry(self.locations, 4, frame, lambda: (mapping, 0, message(function, line)))

    def sample(self, frames, count, **labels):
        labels = {"event": "cpu", "comm": "app", "stack": "whole", **labels}
        return self.add(frames, count, count * 10**6, **labels)

    def raw(self):
        return (field(100, 1) + b"".join(field(6, text) for text in self.strings) + self.head +
                self.tables + self.samples + field(103, 1))
