"""--capture: each sample has the string that its process held at that moment."""
import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from causes import attached, finished, need_working, release, waiting
from harness import (STACKTOP, folded, needs_root, running, stacktop, unprivileged, wait_until,
                     workload)
from sampling import let_run, profiling

# Too little of the stack for a pinned reader to check its read.
SMALL_COPY = ["--call-graph", "dwarf,1024"]


def roots(report, function):
    """The weight of the stacks through a function, by what was captured."""
    weights = {}
    for frames, weight in report.stacks:
        if function in frames:
            weights[frames[0]] = weights.get(frames[0], 0) + weight
    assert weights, report
    return weights


def share(report, function, text):
    weights = roots(report, function)
    return 100 * weights.get(text, 0) / sum(weights.values())


@pytest.mark.parametrize("symbol, flags", [("current_request", []), ("request_name", []),
                                           ("current_request", ["-no-pie"])])
def test_bpf_labels_requests_of_a_tenth_of_a_millisecond(symbol, flags):
    need_working("BPF")
    report = folded("-F", 4000, "--capture", symbol, "--by", "capture", "--",
                    workload("requests.c", *flags), 0.3, 100)
    assert share(report, "serve_read", "read a row") > 99
    assert share(report, "serve_write", "write a row") > 99


def test_inside_a_pid_namespace():
    need_working("BPF")
    report = stacktop("--pid", "--fork", "--mount-proc", STACKTOP, "report", "--format", "folded",
                      "-F", 4000, "--capture", "current_request", "--by", "capture", "--",
                      workload("requests.c"), 0.1, 100, program="unshare")
    assert share(report, "serve_read", "read a row") > 98


@pytest.mark.threads
def test_waits_are_labelled_too():
    need_working("BPF")
    report = folded("-e", "off-cpu", "--capture", "current_request", "--by", "capture", "--",
                    workload("requests.c"), 0.1, 100)
    assert share(report, "usleep", "write a row") > 99


@pytest.mark.threads
def test_probes_are_labelled_too():
    need_working("BPF", "uprobes")
    report = folded("-e", "uprobe:serve_read", "--capture", "current_request", "--by", "capture",
                    "--", workload("requests.c", "-DPROBED"), 0.05, 100)
    assert share(report, "serve_read", "read a row") == 100


def test_a_string_that_is_not_paged_in_does_not_take_another_samples_label():
    need_working("BPF", "tracefs")
    with waiting("unread", workload("requests.c")) as target:
        with attached(target.pid, "-e", "syscalls:sys_enter_getppid", "--capture",
                      "current_request", "--by", "capture") as profiler:
            release(target)
            report = finished(profiler)
    assert roots(report, "serve_named") == {"named": 40}, report
    assert "named" not in roots(report, "serve_unread"), report


@pytest.mark.threads
@pytest.mark.parametrize("flags, label", [([], "alone"), (SMALL_COPY, "alone (approximate)")])
def test_without_bpf_a_process_whose_main_thread_has_exited(flags, label):
    with unprivileged() as user:
        with running(user.copy(workload("requests.c")), "headless",
                     **user.process_options) as target:
            wait_until(lambda: not Path(f"/proc/{target.pid}/maps").read_text())
            with profiling("-p", target.pid, "--capture", "current_request", "--by", "capture",
                           *flags, **user.options) as profiler:
                let_run(target.pid, 0.1)
                report = profiler.interrupt()
    found = roots(report, "serve_read")
    assert found.keys() <= {"alone", "alone (approximate)"} and label in found, report


@pytest.mark.timed
def test_without_bpf_pinned_readers_label_requests_of_a_tenth_of_a_millisecond():
    with unprivileged() as user:
        report = folded("--capture", "current_request", "--by", "capture", "--",
                        user.copy(workload("requests.c")), 0.5, 100, **user.options)
    assert share(report, "serve_read", "read a row") > 90
    assert share(report, "serve_write", "write a row") > 90
    assert share(report, "serve_read", "write a row") < 0.5


@pytest.mark.timed
def test_without_an_instant_read_it_is_marked_approximate():
    with unprivileged() as user:
        report = folded("--capture", "current_request", "--by", "capture", *SMALL_COPY, "--",
                        user.copy(workload("requests.c")), 0.01, 250_000, **user.options)
    assert "--capture is approximate" in report.err
    assert share(report, "serve_write", "write a row (approximate)") > 50
    assert share(report, "serve_write", "write a row") == 0


def test_a_symbol_that_no_process_has_is_reported():
    report = folded("--capture", "nosuch", "--", workload("requests.c"), 0.02)
    assert "has a global named 'nosuch'" in report.err


class Database:
    """Debian's PostgreSQL, with its data and its only socket in a folder of our own."""

    def __init__(self, programs, folder):
        account = pwd.getpwnam("postgres")
        os.chown(folder, account.pw_uid, account.pw_gid)
        self.programs, self.folder = programs, folder
        self.as_owner = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": [],
                         "cwd": folder, "env": {"PGHOST": str(folder), "LC_ALL": "C"}}

    def run(self, program, *arguments, check=True):
        return subprocess.run([self.programs / program, *map(str, arguments)], check=check,
                              capture_output=True, **self.as_owner).returncode


@pytest.fixture(scope="module")
def database():
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs:
        pytest.skip("postgresql is not installed")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if os.major(os.stat(folder).st_dev) == 0:
            pytest.skip("/var/tmp is not directly on a block device")
        database = Database(programs[-1].parent, Path(folder))
        database.run("initdb", "--no-sync", "--auth=trust", "data")
        with running(database.programs / "postgres", "-D", "data", "-k", folder, "-c",
                     "listen_addresses=", stderr=subprocess.DEVNULL, **database.as_owner) as server:
            try:
                wait_until(lambda: database.run("pg_isready", check=False) == 0)
                database.pid = server.pid
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)
                server.wait(timeout=60)


@needs_root
def test_a_users_block_requests(database):
    need_working("tracefs", "libtraceevent")
    report = stacktop("report", "-u", "postgres", "-e", "block:block_rq_*", "--duration", 0.2)
    assert "to see that task, use block:block_bio_queue" in report.err
    assert "cannot sample" not in report.err and "block:block_rq_issue" in report.out + report.err


@needs_root
def test_postgresql_disk_writes_go_to_the_statement_that_causes_them(database):
    need_working("BPF", "tracefs", "libtraceevent")
    writing, reading = "UPDATE ledger SET total = total + 1", "SELECT total FROM ledger"
    database.run("psql", "-c", "CREATE TABLE ledger AS SELECT 0 AS total")
    (database.folder / "script").write_text(f"{reading};\n" * 3 + f"{writing};\n")
    with attached(database.pid, "-e", "block:block_bio_queue", "--capture", "debug_query_string",
                  "--by", "capture") as profiler:
        database.run("pgbench", "--no-vacuum", "--transactions=300", "--file=script")
        profiler.send_signal(signal.SIGINT)
        report = finished(profiler)
    assert roots(report, "XLogFlush").get(f"{writing}:", 0) >= 290, report
    assert sum(weight for frames, weight in report.stacks
               if frames[0].startswith(reading)) < report.weight() / 100


@needs_root
def test_a_row_locks_waiters_lead_to_the_holding_statement(database):
    """They queue behind each other, and a timer wakes each one to look for a deadlock."""
    need_working("BPF", "tracefs", "libtraceevent")

    def psql(*statements):
        return running(database.programs / "psql", "--quiet",
                       *(word for text in statements for word in ("-c", text)),
                       stdout=subprocess.DEVNULL, **database.as_owner)

    def has_waiting(count, kind):
        return lambda: 0 == database.run(
            "psql", "-c", f"SELECT 1 / (count(*) = {count})::int FROM pg_stat_activity "
            f"WHERE wait_event_type = '{kind}' AND backend_type = 'client backend'", check=False)

    holding = "SELECT pg_sleep(60)"
    database.run("psql", "-c", "CREATE TABLE stock AS SELECT 0 AS total")
    with attached(database.pid, "--wakers", "--capture", "debug_query_string", "--focus",
                  "^ProcSleep$") as profiler, contextlib.ExitStack() as clients:
        clients.enter_context(psql("BEGIN", "UPDATE stock SET total = 1", holding))
        wait_until(has_waiting(1, "Timeout"))
        waiters = [clients.enter_context(psql("SET deadlock_timeout = 100",
                                              f"UPDATE stock SET total = {total}"))
                   for total in range(3)]
        wait_until(has_waiting(3, "Lock"))
        time.sleep(1)
        database.run("psql", "-c", "SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                     "WHERE wait_event = 'PgSleep'")
        assert [waiter.wait(timeout=30) for waiter in waiters] == [0, 0, 0]
        profiler.send_signal(signal.SIGINT)
        report = finished(profiler)
    assert report.share("[woken by postgres]", f"[capture: {holding}]") > 80, report


@needs_root
def test_postgresql_waits_and_work_have_the_backends_title(database):
    def psql(*statements):
        return running(database.programs / "psql", "--quiet",
                       *(word for text in statements for word in ("-c", text)),
                       stdout=subprocess.DEVNULL, **database.as_owner)

    database.run("psql", "-c", "CREATE TABLE seats AS SELECT 0 AS total")
    spin = ("DO $$ DECLARE stop timestamptz := clock_timestamp() + '1.5 s'; BEGIN "
            "WHILE clock_timestamp() < stop LOOP END LOOP; END $$")
    locked = ("SELECT 1 / count(*) FROM pg_locks WHERE relation = 'seats'::regclass "
              "AND mode = 'RowExclusiveLock'")
    with attached(database.pid, "-e", "wall", "--by", "cmdline") as profiler:
        with psql("BEGIN", "UPDATE seats SET total = 1", spin, "COMMIT") as holder:
            wait_until(lambda: database.run("psql", "-c", locked, check=False) == 0)
            with psql("UPDATE seats SET total = 2") as waiter:
                assert (holder.wait(timeout=30), waiter.wait(timeout=30)) == (0, 0)
        profiler.send_signal(signal.SIGINT)
        report = finished(profiler)
    for function, state in [("ProcSleep", "UPDATE waiting"), ("plpgsql_inline_handler", "DO")]:
        titles = roots(report, function)
        assert titles[f"postgres: postgres postgres [local] {state}"] > 0.8 * sum(titles.values())
    assert report.weight("postgres: checkpointer")
