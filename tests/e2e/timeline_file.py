"""Writes recordings whose timelines are known by construction."""
from pprof_file import Profile, field, message

MS = 10**6
STARTED = (20_000 * 86_400 + 14 * 3600 + 3 * 60) * 10**9  # 14:03:00 UTC
UNIT_CPU_TIME, UNIT_WAIT_TIME = 1, 2


class Recording(Profile):
    """One event over some seconds, in our own format. Times are in milliseconds."""

    def __init__(self, event, unit, seconds):
        super().__init__("samples/count", f"{event}/nanoseconds")
        self.event, self.unit, self.seconds = event, unit, seconds
        self.tids = {}

    def label(self, key, value):
        if key == "duration":
            return field(3, message(self.string(key), 0, value, self.string("nanoseconds")))
        return super().label(key, value)

    def charge(self, thread, function, time, length, **labels):
        tid = self.tids.setdefault(thread, 100 + len(self.tids))
        self.add(["app!main", f"app!{function}"], 1, length * MS, event=self.event,
                 time=time - time % 100, pid=100, tid=tid, comm=thread, **labels)

    def spend(self, thread, function, start, end, reason="running"):
        """Slice by slice. The last part of a wait has its duration."""
        state = reason if reason in ("running", "preempted", "lost") else "blocked"
        edges = [start, *range(start - start % 100 + 100, end, 100), end]
        for low, high in zip(edges, edges[1:]):
            labels = {"field:state": state, "field:reason": reason}
            if high == end and state != "running":
                labels["duration"] = (end - start) * MS
                labels.update({"continued": 1} if low != start else {})
            self.charge(thread, function, low, high - low, **labels)

    def save(self, path, started=STARTED):
        event = field(101, message(self.string(self.event), self.unit))
        strings = b"".join(field(6, text) for text in self.strings)
        path.write_bytes(field(100, 1) + strings + self.head + field(9, started) + event +
                         field(102, message(self.seconds * 10**9)) + self.tables +
                         self.samples + field(103, 1))
        return path
