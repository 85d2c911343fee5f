"""Files that the target no longer uses are released, and their frames keep their names."""
import contextlib
import os
import re
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from binaries import run, split_off
from causes import need_working
from harness import (ROOT, STACKTOP, WORKLOADS, folded, need, needs_root, running, stacktop,
                     wait_until, workload)
from sampling import (has_mapped, is_sampling, let_run, open_files, profiling, read_until_ready,
                      ready)
from sampling import user  # noqa: F401
from terminal import terminal

INLINED = ["middle_[i]", "inner_[i]"]
CHAIN = ["main", "outer", *INLINED]
FAST = ["-F", 4000]


@pytest.fixture
def folder():
    """A folder that every user can use."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Path(path)


class Shell:
    """A shell, to be started as `command`, that runs the lines which it is given."""

    def __init__(self, folder):
        os.mkfifo(folder / "lines")
        self.lines = open(os.open(folder / "lines", os.O_RDWR), "w", buffering=1)
        self.result = folder / "result"
        self.command = ["sh", folder / "lines"]

    def run(self, line):
        self.lines.write(f"{line}; echo $? >{self.result}\n")
        status = int(wait_until(lambda: self.result.exists() and self.result.read_text(), 60))
        self.result.unlink()
        assert status == 0, line

    def exit(self):
        self.lines.write("exit 0\n")


@pytest.fixture
def shell(folder):
    made = Shell(folder)
    with made.lines:
        yield made


def held(pid, path):
    """The process's mappings and descriptors of the files whose paths start with this."""
    names = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [name for name in names + open_files(pid) if str(path) in name]


def wait_for_release(pid, path, seconds=3):
    """The default is less than the time for which a file that is not deleted is kept."""
    wait_until(lambda: not held(pid, path), seconds)


def program(path, *flags):
    return Path(shutil.copy(workload("named.c", "-g", *flags), path))


def assert_named(report, comm, least):
    """The frames of named.c in `comm` all have their names, the inlined ones too."""
    own = [(frames, weight) for frames, weight in report.stacks if frames[0] == comm]
    assert sum(weight for frames, weight in own if ";".join(CHAIN) in ";".join(frames)) > least, \
        report
    assert not [frames for frames, _ in own if f"[{comm}]" in frames], report


@pytest.mark.threads
def test_a_deleted_program_is_released_and_named(user, shell, folder):  # noqa: F811
    app = program(folder / "app")
    with profiling(*FAST, "--", *shell.command, **user.options) as profiler:
        shell.run(f"{app} 0.1")
        wait_until(lambda: held(profiler.process.pid, app))
        app.unlink()
        wait_for_release(profiler.process.pid, app)
        shell.exit()
        assert_named(profiler.finish(), "app", 250)


@pytest.mark.threads
def test_an_unloaded_library_is_released_and_can_be_loaded_again(user, folder):  # noqa: F811
    library = folder / "lib.so"
    with ready(user.copy(workload("unloads.c")), library, 0.05, **user.process_options) as host, \
            profiling(*FAST, "-p", host.pid, **user.options) as profiler:
        for name in ["first", "second"]:
            program(library, "-shared", "-fPIC", f"-Douter={name}")
            host.stdin.write(b"\n")
            read_until_ready(host)
            wait_until(lambda: held(profiler.process.pid, library))
            library.unlink()
            wait_for_release(profiler.process.pid, library)
        report = profiler.interrupt()
    for name in ["first", "second"]:
        assert 120 < report.weight("main", name, *INLINED) < 300, report


@pytest.mark.threads
def test_a_recording_releases_debug_files_and_keeps_their_lines(shell, folder):
    (folder / "out").mkdir()
    run("gcc", "-O2", "-g", "-gsplit-dwarf", f"-I{ROOT}", WORKLOADS / "named.c", "-o", "app",
        cwd=folder / "out")
    debug = split_off(folder / "out/app", folder / "out/app.debug")
    with running(STACKTOP, "record", *FAST, "-o", folder / "saved", "--", *shell.command) as record:
        shell.run(f"{folder}/out/app 0.1")
        wait_until(lambda: has_mapped(record.pid, debug) and has_mapped(record.pid, ".dwo"))
        shutil.rmtree(folder / "out")
        wait_for_release(record.pid, folder / "out")
        shell.exit()
        assert record.wait(60) == 0
    assert_named(folded(folder / "saved"), "app", 250)
    with terminal("view", folder / "saved", size=(120, 30)) as screen:
        screen.expect("▸ inner")
        screen.press("a")
        screen.expect(r"\d%.* 11 ")


@pytest.mark.threads
def test_a_deleted_debug_file_is_released_while_its_program_runs(folder):
    app = program(folder / "app")
    debug = split_off(app, folder / "app.debug")
    with running(app, 60) as target, \
            running(STACKTOP, "record", "-o", folder / "saved", "-p", target.pid) as record:
        wait_until(lambda: has_mapped(record.pid, debug))
        debug.unlink()
        wait_for_release(record.pid, debug)
        let_run(target.pid, 0.1)
        record.terminate()
        assert record.wait(60) == 0
    assert_named(folded(folder / "saved"), "app", 80)


@pytest.mark.threads
def test_annotate_after_the_exit_reopens_the_file_or_says_why_not(folder):
    need_working("capstone")
    app = program(folder / "app")
    with terminal(*FAST, "--", app, 0.1, size=(160, 30)) as screen:
        screen.expect("exited", "▸ inner")
        wait_for_release(screen.pid, app)
        screen.press("a")
        screen.expect(r"\d%.* 11 ▸ +SPIN")
        screen.press("F5")
        screen.expect(r"\d%.* [0-9a-f]+  \w+ .*")
        wait_for_release(screen.pid, app)
        for change, function, words in [
                (lambda: program(app, "-Douter=other"), "middle", "has changed"),
                (app.unlink, "outer", "has been removed")]:
            change()
            screen.press("Escape")
            screen.expect(without="of (inner|middle)")
            screen.type(f"/^{function}\na")
            screen.expect(f"app {words} since it ran", f"the line in {function}")
        assert screen.quit() == 0


def test_a_deleted_copy_is_released_while_another_copy_runs(shell, folder):
    """The two share one DSO."""
    app = program(folder / "app")
    with profiling("--", *shell.command) as profiler:
        ours = profiler.process.pid
        shell.run(f"{app} 60 & first=$!")
        wait_until(lambda: held(ours, app))
        app.unlink()
        program(app)
        shell.run(f"{app} 60 & second=$!; echo $second >{folder}/pid")
        try:
            let_run(int((folder / "pid").read_text()), 0.1)
            shell.run("kill $first")
            wait_for_release(ours, f"{app} (deleted)")
            assert held(ours, app)
        finally:
            shell.run("kill $first $second 2>/dev/null; wait")
        shell.exit()
        assert_named(profiler.finish(), "app", 80)


@contextlib.contextmanager
def stalled_downloads(folder):
    """The environment for a symbol server of our own, which never answers."""
    need_working("libdebuginfod")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        yield server, {**os.environ, "DEBUGINFOD_CACHE_PATH": str(folder / "cache"),
                       "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"}


@pytest.mark.threads
def test_slow_naming_does_not_delay_the_release(shell, folder):
    small, large = (program(folder / name, "-g0") for name in ["small", "large"])
    os.truncate(large, 9 << 20)
    with stalled_downloads(folder) as (server, env), \
            profiling(*FAST, "--max-memory", "16M", "--", *shell.command, env=env) as profiler:
        shell.run(f"{small} 0.1; {large} 0.05")
        wait_until(lambda: held(profiler.process.pid, large))
        small.unlink()
        large.unlink()
        with server.accept()[0]:
            wait_for_release(profiler.process.pid, small)
            profiler.wait_for_message(f"{large} stays open")
            server.close()
        wait_for_release(profiler.process.pid, large, 20)
        shell.exit()
        report = profiler.finish()
    assert report.weight("main", "outer") > 400, report
    assert f"{small} stays open" not in report.err


@pytest.mark.timed
@pytest.mark.parametrize("idle", [0, pytest.param(2.5, marks=pytest.mark.slow)])
def test_the_release_takes_under_a_second(shell, folder, idle):
    app = program(folder / "app")
    with profiling("--", *shell.command) as profiler:
        shell.run(f"{app} 0.1")
        time.sleep(idle)
        assert held(profiler.process.pid, app)
        app.unlink()
        wait_for_release(profiler.process.pid, app, 1)


@contextlib.contextmanager
def small_disk(folder):
    """Yields a tmpfs of 8 MB, and the words that run a command in its mount namespace."""
    need("unshare", "nsenter")
    (disk := folder / "disk").mkdir()
    script = f"mount -t tmpfs -o size=8m none {disk} && echo ready && read line"
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("cannot create a mount namespace")
    with ready("unshare", "-m", "sh", "-c", script) as holder:
        yield disk, ["nsenter", "-m", "-t", holder.pid]


def unmounts(enter, disk):
    return subprocess.run([*map(str, enter), "umount", disk], capture_output=True).returncode == 0


@contextlib.contextmanager
def watching(mode, target, shell, enter, saved):
    """Profiles the shell in its mount namespace. Yields a function that returns the report."""
    with contextlib.ExitStack() as stack:
        arguments = ["--", *shell.command]
        if target != "command":
            pid = stack.enter_context(running(*enter, *shell.command)).pid
            shell.run("true")
            arguments = ["-a"] if target == "-a" else ["-p", pid]
        words = {"report": ["report", "--format", "pprof"], "record": ["record"]}[mode]
        profiler = stack.enter_context(running(*enter, STACKTOP, *words, "-o", saved, *arguments))
        wait_until(lambda: is_sampling(profiler.pid))

        def finish():
            shell.exit()
            if target == "-a":
                profiler.terminate()
            assert profiler.wait(60) == 0
            return folded(saved)
        yield finish


@needs_root
@pytest.mark.slow
@pytest.mark.timed
@pytest.mark.parametrize("mode, target", [("report", "command"), ("record", "-p"),
                                          ("report", "-a")])
def test_a_build_loop_fits_on_a_small_disk_which_can_then_be_unmounted(shell, folder, mode, target):
    builds = [program(folder / f"build{number}", f"-Douter=outer{number}") for number in range(12)]
    with small_disk(folder) as (disk, enter), \
            watching(mode, target, shell, enter, folder / "saved") as finish:
        for build in builds:
            os.truncate(build, 1500 << 10)
            shell.run(f"cp --sparse=never {build} {disk}/app && {disk}/app 0.3 && rm {disk}/app")
        shell.run(f"cp {program(folder / 'last')} {workload('jit_files.c')} {disk}")
        shell.run(f"(cd {disk} && ./jit_files 0.1 dump && ./last 0.3)")
        wait_until(lambda: unmounts(enter, disk), 10)
        report = finish()
    assert_named(report, "last", 200)
    assert report.weight("first_method_[j]") > 20, report
    for number in range(len(builds)):
        assert 200 < report.weight("main", f"outer{number}", *INLINED) < 400, report


@pytest.mark.slow
@pytest.mark.timed
def test_unused_files_are_released_and_named_again_when_they_run_again(
        user, shell, folder):  # noqa: F811
    app, library = program(folder / "app"), program(folder / "lib.so", "-shared", "-fPIC")
    with ready(user.copy(workload("unloads.c")), library, 0.2, **user.process_options) as host, \
            running(*shell.command, **user.process_options) as sh, \
            profiling("-p", f"{host.pid},{sh.pid}", **user.options) as profiler:
        for mode in ["", "copy"]:
            shell.run(f"{app} 0.2 {mode}")
            host.stdin.write(b"\n")
            read_until_ready(host)
            assert held(profiler.process.pid, app) and held(profiler.process.pid, library)
            wait_until(lambda: not any(held(profiler.process.pid, file) for file in [app, library]),
                       10)
        app.unlink()
        library.unlink()
        report = profiler.interrupt()
    assert_named(report, "app", 140)
    assert_named(report, "unloads", 280)
    assert report.weight("main", "copy") > 140, report


@needs_root
@pytest.mark.slow
@pytest.mark.timed
@pytest.mark.parametrize("target_exits", [False, True])
def test_a_root_folder_is_released(shell, folder, target_exits):
    with small_disk(folder) as (disk, enter), \
            terminal(*enter[1:], STACKTOP, "--", *shell.command, program=enter[0]) as screen:
        shell.run(f"cp {program(folder / 'app', '-static')} {disk} && chroot {disk} /app 0.3")
        assert held(screen.pid, disk)
        if target_exits:
            shell.exit()
        wait_until(lambda: unmounts(enter, disk), 10)
        screen.expect("▸ inner")
        screen.press("Home", "Right")
        screen.expect("▾ inner", r"\bmiddle\b")
        assert screen.quit() == 0


@needs_root
def test_a_probed_file_is_released_when_the_run_ends(folder):
    need_working("uprobes")
    with small_disk(folder) as (disk, enter):
        run(*enter, "cp", workload("named.c", "-g"), disk / "app")
        with terminal(*enter[1:], STACKTOP, "-e", "uprobe:outer", "--", disk / "app", 0.05,
                      program=enter[0]) as screen:
            screen.expect("exited", "▸ outer")
            wait_until(lambda: unmounts(enter, disk), 10)
            assert screen.quit() == 0


def anonymous_memory(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


@pytest.mark.slow
@pytest.mark.timed
def test_a_rotated_recording_of_process_churn_stays_the_same_size(folder):
    if b"__asan_init" in STACKTOP.read_bytes() or b"__tsan_init" in STACKTOP.read_bytes():
        pytest.skip("a sanitizer keeps freed memory")
    churn = (f"i=0; while i=$((i + 1)); do cp {workload('named.c', '-g')} app$i; ./app$i 0.002; "
             "rm app$i; /usr/bin/python3 -c 'import json'; done")
    with running(STACKTOP, "record", *FAST, "--no-inline", "--rotate", 2, "--keep", 2, "-o",
                 folder / "saved.pb.gz", "--", "sh", "-c", churn, cwd=folder) as record:
        time.sleep(60)  # until the caches of fixed size have touched their pages

        # The code of ended Pythons is freed every few seconds, so each mean spans many such cycles.
        sizes = [statistics.mean(time.sleep(0.1) or anonymous_memory(record.pid)
                                 for _ in range(600)) for _ in range(3)]
        record.terminate()
        record.wait(60)
    assert sizes[2] - sizes[0] < 2 << 20, sizes  # 17 KB a second
    assert stacktop("report", min(folder.glob("saved-*"))).summary["samples"] > 100
