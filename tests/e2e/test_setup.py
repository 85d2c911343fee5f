"""The set-up that `make run` does, against a simulated apt and sudo."""
import shutil
import subprocess

import pytest

from harness import ROOT

# libunwind-dev and tool each conflict with something that is installed, and gone does not exist.
FAKES = {
    "id": 'case $1 in -u) echo 1000 ;; *) echo someone ;; esac',
    "sudo": '[ "$1" = -n ] && shift; echo "sudo $*" >>"$LOG"; exec "$@"',
    "dpkg-query": 'case $* in *present) echo "install ok installed" ;; esac',
    "apt-cache": """case $* in
        "policy gone") ;;
        policy*) echo "  Candidate: 1.0" ;;
        depends*) echo "  Depends: libunwind8" ;;
        esac""",
    "apt-get": """case $* in
        --simulate*libunwind-dev*) echo "Remv libc++-dev [1]" ;;
        --simulate*tool*) echo "Remv rival [1]" ;;
        download*) touch libunwind-dev_1.deb ;;
        esac""",
    "dpkg-deb": 'touch "$3/libunwind.h"',
}
REAL = ["awk", "cat", "dirname", "env", "find", "grep", "mkdir", "realpath", "rm", "sed", "touch",
        "true"]


@pytest.fixture
def set_up(tmp_path):
    def run(script, *arguments, **fakes):
        for name in REAL:
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, text in {**FAKES, **fakes}.items():
            (tmp_path / name).unlink(missing_ok=True)
            if text:
                (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
                (tmp_path / name).chmod(0o755)
        log = tmp_path / "log"
        log.touch()
        result = subprocess.run([ROOT / ".make" / script, *arguments], capture_output=True,
                                text=True, env={"PATH": tmp_path, "LOG": log,
                                                "UNPACKED": tmp_path / "unpacked"})
        result.as_root = [line for line in log.read_text().splitlines() if line != "sudo true"]
        return result
    return run


def test_nothing_is_removed(set_up, tmp_path):
    result = set_up("install-packages", "present", "gcc", "gone", "libunwind-dev", "tool")
    assert result.returncode == 0, result
    assert result.as_root[-1].endswith("--no-remove --no-install-recommends gcc libunwind8")
    assert (tmp_path / "unpacked/libunwind.h").exists()
    for message in ["no package gone", "would remove: libc++-dev", "tool is left out"]:
        assert message in result.stderr


def test_nothing_missing_needs_no_sudo(set_up):
    result = set_up("install-packages", "present")
    assert (result.returncode, result.stderr, result.as_root) == (0, "", [])


@pytest.mark.parametrize("sudo", [None, "exit 1"], ids=["no sudo", "not a sudoer"])
def test_without_sudo_the_last_line_is_the_command(set_up, sudo):
    result = set_up("install-packages", "present", "gcc", sudo=sudo)
    assert result.returncode == 1
    assert result.stderr.endswith("  apt-get update && apt-get install --no-remove gcc\n")


def test_unpacking_needs_no_sudo(set_up, tmp_path):
    installed = {"dpkg-query": 'case $* in *libunwind8) echo "install ok installed" ;; esac'}
    result = set_up("install-packages", "libunwind-dev", sudo=None, **installed)
    assert result.returncode == 0 and (tmp_path / "unpacked/libunwind.h").exists(), result


REFUSING = {"stacktop": '[ "$1" != doctor ] || echo "BROKEN   privilege   forbidden"',
            "cat": "echo 4"}


def test_the_demo_runs_under_sudo_where_sampling_is_forbidden(set_up):
    result = set_up("run-demo", "stacktop", "demo", **REFUSING)
    assert result.returncode == 0 and "perf_event_paranoid is 4" in result.stderr
    assert result.as_root == ["sudo stacktop report --as someone -- demo 2"]


def test_the_demo_needs_no_sudo_where_sampling_is_allowed(set_up):
    result = set_up("run-demo", "stacktop", "demo", stacktop='echo "$*"')
    assert (result.stdout, result.as_root) == ("report -- demo 2\n", [])


@pytest.mark.parametrize("script", ["run-demo", "run-tests"])
def test_forbidden_sampling_without_sudo_ends_with_the_command(set_up, tmp_path, script):
    build = tmp_path if script == "run-tests" else "stacktop"
    result = set_up(script, build, "true", sudo=None, **REFUSING)
    assert result.returncode == 1
    assert result.stderr.endswith("  sysctl kernel.perf_event_paranoid=2\n")


@pytest.mark.parametrize("buffer, status", [("4.0 MiB", 0), ("1.0 MiB", 1), ("512 KiB", 1)])
def test_the_tests_need_large_buffers(set_up, tmp_path, buffer, status):
    result = set_up("run-tests", tmp_path, "true", sudo=None,
                    stacktop=f"echo 'ok       locked memory    {buffer} of buffer for each CPU'")
    assert result.returncode == status
    assert result.stderr.endswith("  sysctl kernel.perf_event_mlock_kb=16384\n") == bool(status)
