"""The screen on real processes, and the terminal after every kind of end."""
import os
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import ROOT, STACKTOP, WORKLOADS, running, stacktop, wait_until, workload
from machine import need_working
from sampling import let_run
from terminal import terminal


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def without_control(path, flags):
    """Opens a terminal without making it our controlling terminal."""
    return os.open(path, flags | os.O_NOCTTY)


@pytest.fixture
def small_profile(tmp_path):
    (tmp_path / "small.folded").write_text("app;main;work 5\n")
    return tmp_path / "small.folded"


@pytest.mark.threads
def test_callers_up_to_main_and_filters():
    with running(workload("split.c"), 60) as first, running(workload("hot_line.c"), 60) as second:
        with terminal("-p", f"{first.pid},{second.pid}") as screen:
            screen.expect("▸ leaf", "▸ grind", "last 10 s", "cpu 999 Hz")
            screen.type(f"p{first.pid}\n")
            screen.expect(f"pid: {first.pid} split", "▸ leaf", without="grind")
            screen.expect(r"(\d{3}|\d,\d{3}) of [\d,]+ samples")  # enough to rank the callers
            screen.type("/^leaf\n*")
            screen.expect(r"▾ leaf.*\n.*called by caller_60.*\n.*called by main",
                          "called by caller_30", r"own cost \d+\.\d%")
            screen.type("Cdlibc\n")
            screen.expect("dso: libc.so.6", "__libc_start_main", without="▸ leaf")
            screen.press("BSpace", "BSpace")
            first.kill()
            second.kill()
            screen.expect("target exited", "▸ leaf", "▸ grind")
            assert screen.quit() == 0


def test_a_paused_screen_writes_nothing_and_old_samples_leave_the_window():
    with running(workload("split.c"), 60) as target:
        with terminal("-p", target.pid, "--window", 1, config="refresh = 0.1\n") as screen:
            screen.expect("▸ leaf")
            screen.press("Space")
            screen.expect("paused")
            sent = screen.folder / "sent"
            screen.press("?")
            screen.expect("HELP")
            screen.press("q")
            screen.expect("▸ leaf", without="HELP")
            screen.tmux("pipe-pane", f"cat >{sent}")
            screen.press("?")
            screen.expect("HELP")
            screen.press("q")
            screen.expect("▸ leaf", without="HELP")
            wait_until(lambda: sent.exists() and b"leaf" in sent.read_bytes().partition(b"HELP")[2])

            # The main thread sleeps once the frame is written. Two marks of our own then enclose
            # what it writes in seven refresh periods with new samples.
            wait_until(lambda: state_of(screen.pid) == "S")
            with open(screen.flag("pane_tty"), "wb", buffering=0, opener=without_control) as pane:
                pane.write(first := b"\x1b]2;first\a")
                let_run(target.pid, 0.7)
                pane.write(second := b"\x1b]2;second\a")
            wait_until(lambda: second in sent.read_bytes())
            assert first + second in sent.read_bytes()
            target.send_signal(signal.SIGSTOP)
            screen.press("Space")
            screen.expect("Idle", without="leaf|paused")


def test_reset_discards_the_samples():
    with running(workload("split.c"), 60) as target:
        with terminal("-p", target.pid, config="refresh = 0.1\n") as screen:
            screen.expect("▸ leaf")
            target.send_signal(signal.SIGSTOP)

            # Samples that were on their way can come after the first reset.
            wait_until(lambda: screen.press("r") or "Idle" in screen.text(), timeout=8)


def test_an_event_with_no_samples_says_why_and_another_can_be_added():
    script = "print(flush=True)\ninput()\nb'x' * 50_000_000\ninput()"
    with running("/usr/bin/python3", "-c", script, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        wait_until(lambda: state_of(target.pid) == "S")
        with terminal("-p", target.pid, size=(120, 30), config="refresh = 0.2\n") as screen:
            screen.expect("Idle", "asleep")
            screen.type("eno-such-event\n")
            screen.expect("no-such-event", without="╭")
            screen.type("epage-faults\n")
            screen.expect(r"\A.*page-faults")
            target.stdin.write(b"\n")
            target.stdin.flush()
            screen.expect(r"TOTAL.* cpu", r"\d%.*▸ ")
            assert screen.quit() == 0


def test_a_command_s_output_goes_to_the_messages():
    script = r"printf '\033[2J\033[Hhello\033]0;title\a\n'; echo oops >&2; exit 3"
    with terminal("--", "sh", "-c", script) as screen:
        screen.expect(r"\A stacktop .*exited with status 3", without="oops")
        screen.press("m")
        screen.expect(r"^ +hello\n +oops$")
        assert screen.flag("pane_title") != "title"
        screen.press("m")
        assert screen.quit() == 3


@pytest.mark.threads
def test_stacks_that_were_shown_before_their_inlines_were_read_get_them():
    with terminal("--", workload("named.c", "-g"), 0.3) as screen:
        screen.expect("exited", r"^ +(9\d|100)\.\d%.*▸ (inner|middle)",
                      without=r"^ +[1-9][\d.]+% +[\d.]+% .*▸ outer")


def test_annotate_opens_at_the_hot_line_and_follows_calls():
    need_working("capstone")
    with terminal("-F", 4000, "--", workload("hot_line.c", "-g"), 0.3, size=(120, 30)) as screen:
        screen.expect("exited", "▸ grind")
        screen.type("/^main\na")
        screen.expect(r"(9\d|100)\.\d%.* 15 ▸ +grind\(\); /\* the hot call", "Enter follows grind")
        screen.press("Right")
        screen.expect(r"(9\d|100)\.\d%.*(callq?|bl) +grind$")
        screen.press("Down", "Enter")
        screen.expect("of grind", r"(9\d|100)\.\d%.* 7 ▸ +SPIN\(980000\)")
        screen.press("Right")
        screen.expect(r" 7 ▾ +SPIN.*\n.*│ +[0-9a-f]+  ")
        screen.press("F5")
        screen.expect(r"\d%.* [0-9a-f]+  \w+ .*", "↑$", r" ret")
        screen.press("Escape")
        screen.expect("of main")
        assert screen.quit() == 0


def test_annotate_a_recording_whose_source_changed_or_went(tmp_path):
    need_working("capstone")
    source = Path(shutil.copy(WORKLOADS / "hot_line.c", tmp_path))
    subprocess.run(["gcc", "-O2", "-g", f"-I{ROOT}", source, "-o", tmp_path / "app"], check=True)
    stacktop("record", "-F", 4000, "-o", tmp_path / "saved", "--", tmp_path / "app", 0.1)
    os.utime(source, (time.time() + 60,) * 2)
    with terminal("view", tmp_path / "saved", size=(160, 30)) as screen:
        screen.expect("▸ grind")
        screen.press("a")
        screen.expect("the hot line", "hot_line.c is newer than the binary")
        source.unlink()
        screen.press("a", "a")
        screen.expect("no source", r"\d%.* [0-9a-f]+  \w+ .*", "↑$", without="the hot line")
        assert screen.quit() == 0


def test_annotate_a_recording_whose_binary_is_under_symfs(tmp_path):
    need_working("capstone")
    program = Path(shutil.copy(workload("hot_line.c", "-g"), tmp_path))
    stacktop("record", "-F", 4000, "-o", tmp_path / "saved", "--", program, 0.1)
    (tmp_path / "copies").mkdir()
    shutil.move(program, tmp_path / "copies")
    for flags, wanted in [([], "--symfs"), (["--symfs", tmp_path / "copies"], "the hot line")]:
        with terminal("view", *flags, tmp_path / "saved", size=(160, 30)) as screen:
            screen.expect("▸ grind")
            screen.press("a")
            screen.expect(wanted)


@pytest.mark.parametrize("end", ["C-c", signal.SIGTERM, signal.SIGSEGV, signal.SIGBUS,
                                 signal.SIGABRT], ids=str)
def test_the_terminal_is_restored(small_profile, end):
    with terminal("view", small_profile) as screen:
        screen.expect("work")
        assert screen.flag("alternate_on") == screen.flag("mouse_any_flag") == "1"
        if end == "C-c":
            screen.press(end)
        else:
            os.kill(screen.pid, end)
        assert (screen.ended() == 0) == (end in ("C-c", signal.SIGTERM))


def test_suspend_and_resume(small_profile):
    with terminal("-i", program="sh", env={"PS1": "ready> ", "ENV": ""}) as screen:
        screen.type(f"exec 2>&1; stty -g >first; {STACKTOP} view {small_profile}\n")
        screen.expect("FUNCTION")
        screen.press("C-z")
        screen.expect("Stopped", without="FUNCTION")
        assert screen.flag("mouse_any_flag") == "0"
        screen.type("stty -g >second; fg\n")
        screen.expect("FUNCTION")
        assert screen.file("first") == screen.file("second")
        screen.press("Right")
        screen.expect("called by main")
        screen.press("q")
        screen.expect("5 samples", without="FUNCTION")


def test_a_suspended_screen_can_be_killed(small_profile):
    with terminal("-i", program="sh", env={"PS1": "ready> ", "ENV": ""}) as screen:
        screen.type(f"exec 2>&1; {STACKTOP} view {small_profile}\n")
        screen.expect("FUNCTION")
        screen.press("C-z")
        screen.expect("Stopped", without="FUNCTION")
        screen.type("kill %1; kill -CONT %1\n")
        screen.expect("5 samples", without="FUNCTION")


@pytest.mark.parametrize("hangup", ["", "trap '' HUP;"], ids=["signal", "no signal"])
def test_a_closed_terminal_ends_the_run_but_not_the_target(hangup):
    with running("sleep", 60) as target:
        script = f"{hangup} {STACKTOP} -p {target.pid} </dev/tty & echo $! >inner; wait"
        with terminal("-c", script, program="sh") as screen:
            screen.expect("stacktop +sleep")
            descriptor = os.pidfd_open(int(screen.file("inner")))
        try:
            assert select.select([descriptor], [], [], 20)[0]
        finally:
            os.close(descriptor)
        assert target.poll() is None


def test_keys_come_from_the_terminal_while_a_profile_is_piped_in(small_profile):
    with terminal("-c", f"cat {small_profile} | {STACKTOP} view -", program="sh") as screen:
        screen.expect("standard input", "▸ work")
        screen.press("Right")
        screen.expect("called by main")
        assert screen.quit() == 0


def test_a_slow_input_shows_progress_and_can_be_left(tmp_path):
    os.mkfifo(tmp_path / "slow")
    with open(tmp_path / "slow", "r+b", buffering=0) as writer:
        with terminal("view", tmp_path / "slow") as screen:
            screen.expect("Loading")
            writer.write(b"app;main;work 5\n" * 2000)
            screen.expect(r"read \d.* KiB")
            assert screen.quit() == 0
