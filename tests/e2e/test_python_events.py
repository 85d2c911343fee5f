"""Python frames under other events than the timer, in saved profiles, and on the screen."""
import signal
import time

import pytest

from causes import release
from harness import STACKTOP, folded, need, needs_root, running, wait_until
from machine import need_working
from python_runs import DEBIAN_PYTHON, assert_only, chains, command, line_of, scene, started
from pythons import python  # noqa: F401
from sampling import Caller, hold, is_sampling, profiling, read_until_ready, thread_status
from sampling import user  # noqa: F401
from terminal import terminal


def recorded(python, user, name, path, *arguments):  # noqa: F811
    options = {"program": STACKTOP, **user.options}
    with started(command(python, user, "scenes.py", name), user) as target:
        with running(options.pop("program"), "record", "-o", path, "-p", target.pid, *arguments,
                     **options) as recorder:
            wait_until(lambda: is_sampling(recorder.pid))
            release(target)
            assert recorder.wait(timeout=60) == 0
    return path


def test_waits(python, user):  # noqa: F811
    report = scene(python, user, "events", "-e", "off-cpu")
    assert chains(report, "nap (scenes.py)").keys() == {"<module>;events;nap"}
    assert report.weight("nap (scenes.py)") > 150_000, report


def test_a_commands_wait_with_any_back_end(python):  # noqa: F811
    report = folded("-e", "off-cpu", "--", python, "-c",
                    "import time\ndef nap(): time.sleep(0.5)\nnap()")
    assert report.weight("nap (<string>)") > 400_000, report


def test_a_wait_that_began_before_the_interpreter_was_found(user):  # noqa: F811
    script = "def nap(): print('ready', flush=True); input()\nnap()"
    with started(["sh", "-c", 'echo ready; read line; exec "$0" -c "$1"', DEBIAN_PYTHON, script],
                 user) as target:
        with profiling("-e", "off-cpu", "-p", target.pid, **user.options) as profiler:
            hold(profiler.process)
            release(target)
            read_until_ready(target)
            wait_until(lambda: "State:\tS" in thread_status(target.pid, "python3"))
            profiler.signal(signal.SIGCONT)
            time.sleep(1)
            report = profiler.interrupt()
    assert report.weight("nap (<string>)") > 400_000, report


def test_a_wait_that_began_before_the_run(python, user):  # noqa: F811
    with started(command(python, user, "turns.py", 0, 3), user) as target:
        waits = ["-e", "off-cpu", "-p", target.pid, "--duration", 0.4, "--frames", "script"]
        report, by_tid = (folded(*waits, *by, **user.options) for by in ([], ["--by", "tid"]))

    def roots(found):
        return [frames[0] for frames, weight in found.stacks
                if weight > 100_000 and "Event.wait (threading.py)" in frames]
    assert sorted(root[:8] for root in roots(by_tid)) == ["Thread-1", "Thread-2", "Thread-3"]
    assert roots(report) in (["Thread"], ["Thread (wait)"]), report
    assert report.weight("<module> (turns.py)", "main (turns.py)") > 300_000, report


def test_page_faults(python, user):  # noqa: F811
    report = scene(python, user, "events", "-e", "page-faults")
    found = chains(report, "touch (scenes.py)")["<module>;events;touch"]

    # The faults come faster than the scheduler lets a pinned reader preempt.
    assert (500 if user is Caller else 10) <= found < 600, report


@needs_root
def test_system_calls(python):  # noqa: F811
    need_working("tracefs", "libtraceevent")
    report = scene(python, Caller, "events", "-e", "syscalls:sys_enter_getppid")
    assert chains(report, "getppid") == {"<module>;events;ask": 10}, report


@needs_root
@pytest.mark.parametrize("flags", [["-e", "uprobe:libc:getppid"], ["--around", "libc:getppid"]])
def test_probes(flags):
    need_working("uprobes", "capstone")
    report = scene(DEBIAN_PYTHON, Caller, "events", *flags)
    assert chains(report, "getppid").keys() == {"<module>;events;ask"}, report


@needs_root
@pytest.mark.parametrize("frames", ["mixed", "script"])
def test_the_function_of_around_is_not_folded_into_its_caller(frames):
    need_working("uprobes", "capstone")
    report = scene(DEBIAN_PYTHON, Caller, "events", "--around", "PyLong_FromLong", "--frames",
                   frames)
    assert {stack[-1] for stack, _ in report.stacks} == {"PyLong_FromLong"}, report
    assert "(scenes.py)" in report.out


def test_a_chosen_library_is_not_folded():
    report = scene(DEBIAN_PYTHON, Caller, "gil", "--frames", "mixed", "--dso", "^python3")
    assert report.share("_PyEval_EvalFrameDefault", "contend (scenes.py)") > 50, report


def test_a_recording_has_functions_and_lines(python, user, tmp_path):  # noqa: F811
    path = recorded(python, user, "forks", getattr(user, "folder", tmp_path) / "saved")
    assert_only(folded(path), "spin_left", "<module>;forks;repeat;left")
    focused = folded(path, "--focus", "^right$", "--frames", "script")
    assert focused.share("right (scenes.py)") == 100
    with terminal("view", path, "--frames", "script", "--focus", "^left$") as screen:
        screen.expect(r"left +scenes\.py")
        screen.press("a")
        screen.expect(rf"(100\.0|9\d\.\d)% .* {line_of('left')} +native\.spin_left")


@needs_root
def test_after_its_exit_a_process_is_not_shown_another_containers_source():
    need("unshare")
    line = command(DEBIAN_PYTHON, Caller, "scenes.py", "busy")
    with started(["unshare", "--mount", *line], Caller) as other, started(line, Caller) as target:
        release(target)
        with terminal("-p", f"{other.pid},{target.pid}", size=(200, 24)) as screen:
            screen.expect(r"FUNCTION.*\n.* compute +python\S+( \d+%)? +scenes\.py")
            target.kill()
            target.wait()
            screen.press("a")
            screen.expect("may differ between containers", without="for _ in range")


def test_the_first_screen_names_the_function_and_a_shows_the_line(user):  # noqa: F811
    with started(command(DEBIAN_PYTHON, user, "scenes.py", "busy"), user) as target:
        release(target)
        wrapper = [] if user is Caller or not user.process_options.get("user") else [
            "--reuid=65534", "--regid=65534", "--clear-groups"]
        program = user.options.get("program", STACKTOP)
        with terminal(*wrapper, program, "-p", target.pid, program="setpriv") as screen:
            screen.expect(r"FUNCTION.*\n.* (9\d|100)\.\d% .* compute +scenes\.py")
            screen.press("a")
            screen.expect(rf"\d\d\.\d% .* {line_of('loop')} +for _ in range")
            assert screen.quit() == 0
