"""A terminal that stalls, pasted text, and other programs' writes to the screen."""
import os
import signal
import subprocess
import time

import pytest

from harness import STACKTOP, folded, need, running, unprivileged, wait_until, workload
from sampling import is_sampling
from terminal import BareTerminal, bare_terminal, terminal

PASTE_ON, PASTE_OFF = b"\x1b[?2004h", b"\x1b[?2004l"
LEAVE_SCREEN = b"\x1b[?1049l"
CTRL_S, FROZEN = BareTerminal.press_ctrl_s, BareTerminal.fill


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "small.folded").write_text("app;main;work 5\napp;main;irq_exit 3\n")
    return tmp_path / "small.folded"


def is_restored(output):
    return all(output.rfind(off) > output.rfind(on) >= 0
               for on, off in [(PASTE_ON, PASTE_OFF), (b"\x1b[?1049h", LEAVE_SCREEN)])


# Not for TSan, which runs no signal handler until the blocked write has returned.
@pytest.mark.parametrize("stall, end", [(CTRL_S, signal.SIGTERM), (FROZEN, signal.SIGHUP)])
def test_a_stalled_screen_holds_up_neither_the_command_nor_the_exit(stall, end):
    script = ("until [ -e go ]; do sleep 0.02; done; sleep 0.1; seq 200000; touch printed; "
              "exec sleep 60")
    with unprivileged() as user, bare_terminal("--", "sh", "-c", script, **user.options) as screen:
        screen.expect(b"Quit")
        stall(screen)
        screen.process.send_signal(signal.SIGWINCH)  # so that it draws, and blocks
        (user.folder / "go").touch()
        wait_until((user.folder / "printed").exists, timeout=10)
        screen.process.send_signal(end)
        assert screen.ended() == 0
        assert is_restored(screen.output)
        assert b" samples, " in screen.output.rpartition(LEAVE_SCREEN)[2]


def test_output_that_came_during_a_stall_is_shown_after_it():
    script = "until [ -e go ]; do sleep 0.02; done; seq 100000; printf unfinished; touch printed"
    with terminal("--", "sh", "-c", script) as screen:
        screen.expect("Quit")
        screen.press("C-s", "m")
        (screen.folder / "go").touch()
        wait_until((screen.folder / "printed").exists, timeout=10)
        screen.press("C-q")
        screen.expect(r"^ +99999\n +100000\n +unfinished$")
        screen.press("Home")
        screen.expect(r"latest output\n +98001\n +98002$")


def test_a_crash_on_a_stopped_terminal_restores_it(profile):
    with bare_terminal("view", profile) as screen:
        screen.expect(b"Quit")
        screen.press_ctrl_s()
        screen.process.send_signal(signal.SIGABRT)
        assert screen.process.wait(10) != 0 and is_restored(screen.read())


def test_a_recording_is_completed_while_nothing_can_be_printed(tmp_path):
    saved = tmp_path / "saved.pb.gz"
    script = 'until [ -e go ]; do sleep 0.02; done; exec "$@"'
    with running(workload("split.c"), 60) as target, bare_terminal(
            "-c", script, "sh", STACKTOP, "record", "-o", saved, "-p", target.pid, program="sh",
            cwd=tmp_path) as screen:
        screen.fill()
        (tmp_path / "go").touch()
        wait_until(lambda: saved.exists() and folded(saved, status=None).weight("leaf"))
        screen.process.send_signal(signal.SIGINT)
        assert screen.ended() == 0
    report = folded(saved)
    assert report.weight("leaf") and "cut short" not in report.err, report


@pytest.mark.parametrize("stall, status", [(CTRL_S, 0), (FROZEN, 1)])
def test_a_report_is_shown_after_ctrl_s_and_fails_on_a_frozen_terminal(stall, status):
    with running(workload("split.c"), 60) as target, bare_terminal(
            "report", "-p", target.pid) as screen:
        screen.expect(b"press Ctrl-C")
        wait_until(lambda: is_sampling(screen.process.pid))
        stall(screen)
        screen.process.send_signal(signal.SIGTERM)
        assert screen.ended() == status
        assert (b" samples, " in screen.output) == (status == 0)


@pytest.mark.slow
def test_after_ctrl_c_a_report_waits_for_its_reader():
    with running(workload("split.c"), 60) as target, bare_terminal(
            "report", "-p", target.pid, stderr=subprocess.PIPE) as screen:
        wait_until(lambda: is_sampling(screen.process.pid))
        os.set_blocking(writer := os.open(f"/proc/{screen.process.pid}/fd/2", os.O_WRONLY), False)
        os.write(writer, b"." * (1 << 20))
        os.close(writer)
        screen.type(b"\x03")
        time.sleep(2)
        assert b" samples, " in screen.process.stderr.read() and screen.ended() == 0


def test_a_paste_is_text_and_never_keys(profile):
    with terminal("view", profile) as screen:
        screen.expect("▸ work")
        screen.paste("  irq_exit\n")
        screen.expect("Search: irq_exit  ")
        screen.press("Enter")
        screen.expect_detail("irq_exit")
        screen.type("\\w")
        screen.paste("o\x15\x7f\x1br\nq\tq\n")
        screen.expect("Filter functions: wor q q  ")
        screen.press("Escape")
        screen.expect("▸ work", without="Filter functions")
        screen.paste("q" * 5000)
        screen.expect("Search: q{50}")
        screen.press("Escape")
        screen.expect("▸ work", without="Search: ")
        assert screen.quit() == 0


def test_a_paste_may_come_in_parts(profile):
    with terminal("view", profile) as screen:
        screen.expect("▸ work")
        for part in ["\x1b[200~ir", "q", "_\x1b", "[20", "1~"]:
            screen.type(part)
            time.sleep(0.04)
        screen.expect("Search: irq_  ")


@pytest.mark.slow
def test_keys_work_again_if_the_end_of_a_paste_is_lost(profile):
    with terminal("view", profile) as screen:
        screen.expect("▸ work")
        screen.type("\x1b[200~irq")
        time.sleep(3)
        screen.press("_")
        screen.expect("Search: irq_  ")


def test_the_shell_gets_plain_pastes_after_a_suspend_and_after_the_end(profile):
    with terminal("-i", program="sh", env={"PS1": "ready> ", "ENV": ""}) as screen:
        screen.type(f"exec 2>&1; {STACKTOP} view {profile}\n")
        screen.expect("FUNCTION")
        screen.press("C-z")
        screen.expect("Stopped", without="FUNCTION")
        screen.paste("echo one$((1))\n")
        screen.expect("one1$")
        screen.type("fg\n")
        screen.expect("FUNCTION")
        screen.paste("irq")
        screen.expect("Search: irq")
        screen.press("Enter", "q")
        screen.expect("8 samples", without="FUNCTION")
        screen.paste("echo two$((2))\n")
        screen.expect("two2$")


@pytest.mark.parametrize("name", ["/dev/tty", '"$0"'], ids=["/dev/tty", "its own name"])
def test_the_screen_repairs_itself_without_being_cleared(name):
    """The command has exited by then, so no refresh is due."""
    noise = rf"printf '\033[41m\033[?25h\033[99Hnoise\nnoise\n' >{name}"
    script = f"(until [ -e go ]; do sleep 0.02; done; {noise}) &"
    with terminal("-c", f'exec {STACKTOP} -- sh -c "$0" "$(tty)"', script, program="sh") as screen:
        screen.expect(r"\A stacktop .*exited")
        sent = screen.folder / "sent"
        screen.tmux("pipe-pane", f"cat >{sent}")
        (screen.folder / "go").touch()
        wait_until(lambda: sent.exists() and b"noise" in sent.read_bytes())
        screen.expect(r"\A stacktop .*exited", r"Quit.*\n\Z", without="noise", timeout=5)
        assert screen.flag("cursor_flag") == "0" and "\x1b[41m" not in screen.text(colours=True)
        assert b"\x1b[H\x1b[J" not in sent.read_bytes()


@pytest.mark.slow
def test_output_that_is_copied_to_dev_tty_as_by_sudo_causes_no_endless_repair(profile):
    need("script")
    with bare_terminal("-c", f"script -qc '{STACKTOP} view {profile}' /dev/null >/dev/tty",
                       program="sh") as screen:
        screen.expect(b"Quit")

        def is_quiet():
            before = len(screen.read())
            time.sleep(2.5)
            return len(screen.read()) == before
        wait_until(is_quiet)
        screen.type(b"q")
        assert screen.ended() == 0


def test_a_signal_ends_a_save_that_hangs_and_the_command_with_it():
    with terminal("--", "sh", "-c", 'echo $$ >own; exec "$0" 60', workload("split.c")) as screen:
        screen.expect("leaf")
        os.mkfifo(screen.folder / "pipe")
        screen.type("wfolded\n\x15pipe\n")
        screen.expect("exists")
        screen.type("\nq")
        command = int((screen.folder / "own").read_text())
        wait_until(lambda: not os.path.exists(f"/proc/{command}"))
        os.kill(screen.pid, signal.SIGTERM)
        assert screen.ended() == 128 + signal.SIGTERM


def test_a_paste_is_still_text_after_a_reset_of_the_terminal():
    script = 'until [ -e go ]; do sleep 0.02; done; printf "\\033c" >/dev/tty; exec "$0" 60'
    with terminal("--", "sh", "-c", script, workload("split.c")) as screen:
        screen.expect("Quit")
        (screen.folder / "go").touch()
        screen.expect("leaf", "Quit")
        screen.paste("irq_exit")
        screen.expect("Search: irq_exit")
