"""Many failures of one kind are reported as a few notices and a count."""
import resource

from causes import need_working
from harness import folded, needs_root


@needs_root
def test_hundreds_of_events_that_cannot_open_are_counted():
    need_working("tracefs", "libtraceevent")
    report = folded("-e", "cpu,syscalls:*", "--", "true",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))
    assert "is left out" in report.err and "more like this" in report.err, report
    assert len(report.err.splitlines()) < 20, report
