"""Under sudo: who owns the files, who runs the command, and what a refusal suggests."""
import os
import pwd
import shlex
import subprocess

import pytest

from causes import waiting
from harness import NOBODY, folded, needs_root, stacktop, unprivileged, workload
from terminal import terminal

pytestmark = needs_root
SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


def sudo(*arguments, **options):
    return stacktop(*arguments, env={**os.environ, **SUDO}, **options)


def owners(folder):
    return {(path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777)
            for path in folder.iterdir()}


@pytest.mark.parametrize("arguments", [["report", "--format", "svg", "-o", "flame.svg"], ["record"],
                                       ["record", "--rotate", 1]], ids=str)
def test_files_belong_to_the_caller(arguments, tmp_path):
    sudo(*arguments, "--", workload("split.c"), 1.3 if "--rotate" in arguments else 0.1,
         cwd=tmp_path)
    assert owners(tmp_path) == {(NOBODY, NOBODY, 0o600)}


def test_what_the_screen_saves_belongs_to_the_caller(tmp_path):
    with terminal("--", workload("split.c"), 0.1, env=SUDO) as screen:
        screen.expect("leaf")
        screen.type(f"wfolded\n\x15{tmp_path}/saved\n")
        screen.expect("Saved")
    assert owners(tmp_path) == {(NOBODY, NOBODY, 0o600)}


def test_an_existing_fifo_keeps_its_owner(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", tmp_path / "pipe"], stdout=subprocess.PIPE) as reader:
        sudo("report", "-o", tmp_path / "pipe", "--", workload("split.c"), 0.1)
        assert b"leaf" in reader.stdout.read()
    assert (tmp_path / "pipe").stat().st_uid == 0


@pytest.mark.parametrize("name", ["nobody", NOBODY])
def test_as_runs_the_command_as_that_user_and_samples_it_whole(name):
    account = pwd.getpwuid(NOBODY)
    with unprivileged() as user:
        program = user.copy(workload("split.c"))
        script = f'echo "[$(id -u) $(id -G) $USER $HOME]"; exec {program} 0.2'
        report = folded("--as", name, "--", "sh", "-c", script, extra_groups=[1234])
    assert f"[{NOBODY} {account.pw_gid} nobody {account.pw_dir}]" in report.err
    assert report.share("main", "caller_60", "leaf") > 40


def test_a_command_that_runs_as_root_is_reported():
    assert "--as nobody" in sudo("report", "--", "true").err
    assert "--as" not in sudo("report", "--as", "root", "--", "true").err
    assert "--as" not in stacktop("report", "--", "true").err


def test_bad_uses_of_as():
    assert "no such user: no-one" in folded("--as", "no-one", "--", "true", status=1).err
    assert "--as" in folded("--as", "nobody", "-p", 1, status=2).err
    with unprivileged() as user:
        assert "only root" in folded("--as", "root", "--", "true", status=1, **user.options).err


def test_a_refusal_suggests_a_sudo_command_that_works():
    with waiting("none") as target, unprivileged() as user:
        arguments = ["report", "-p", str(target.pid), "--duration", "0.1",
                     "-o", "it's a $file\t\x1b.txt"]
        report = stacktop(*arguments, status=1, **user.options)
        [line] = [line.strip() for line in report.err.splitlines() if line.startswith("  sudo ")]
        assert line.startswith(shlex.join(["sudo", str(user.options["program"]), *arguments[:-1]]))
        assert "\x1b" not in report.err
        subprocess.run(["bash", "-c", line.removeprefix("sudo ")], check=True, cwd=user.folder)
        assert (user.folder / arguments[-1]).exists()
