"""doctor -p names a stripped file's debug package, from the databases in the process's root."""
import os
import re
import shutil
import subprocess

import pytest

from binaries import run
from causes import finding, waiting
from harness import need, needs_root, running, stacktop, unprivileged, workload

BUILD_ID = "abcdef1234567890"
PROGRAM = "usr/bin/shop"
DEBIAN = {
    "etc/os-release": "VERSION_ID=13\nID=debian\nVERSION_CODENAME=trixie\n",
    "var/lib/dpkg/status": "Package: dpkg\nArchitecture: amd64\n\n"
                           "Package: other\nArchitecture: amd64\nVersion: 1\n\n"
                           "Package: shop\nArchitecture: amd64\nVersion: 1:2.0~b-3\n",
    "var/lib/dpkg/info/other.list": "/usr/bin\n/usr/bin/shopping\n/opt/usr/bin/shop\n",
    "var/lib/dpkg/info/shop:amd64.list": "/.\n/bin\n/bin/shop\n",
}


def with_status(old, new, **files):
    return {**DEBIAN, "var/lib/dpkg/status": DEBIAN["var/lib/dpkg/status"].replace(old, new),
            **{f"var/lib/dpkg/info/{name}.list": text for name, text in files.items()}}


def package_fix(report, subject):
    found = re.search(r"fix: for its debug package, (.*)", finding(report, subject)[1])
    return found and found[1]


def fix_in_container(root, files, change=lambda: None):
    """The fix for a static program that runs in a root which has only these files."""
    need("unshare", "pivot_root", "mount")
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("mount namespaces are not allowed")
    for path, text in {**files, PROGRAM: ""}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    shutil.copy(workload("causes.c", "-s", "-static", f"-Wl,--build-id=0x{BUILD_ID}"),
                root / PROGRAM)
    script = f'mount --bind "$0" "$0"; cd "$0"; pivot_root . usr/old; exec /{PROGRAM} none wait'
    (root / "usr/old").mkdir()
    with running("unshare", "-m", "sh", "-ec", script, root, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as target, target.stdin, target.stdout:
        assert target.stdout.readline() == b"ready\n"
        change()
        return package_fix(stacktop("doctor", "-p", target.pid, timeout=20), "shop")


CASES = {
    "debian": (DEBIAN, r"apt-get install shop-dbgsym=1:2\.0~b-3 \(the usual name.*trixie-debug\)"),
    "ubuntu": ({**DEBIAN, "etc/os-release": 'ID="ubuntu"\n'}, r".* shop-dbgsym=.*ddebs.*"),
    "listed by apt": (
        {**DEBIAN, "var/lib/apt/lists/main_Packages":
         f"Package: shop-dbg\nVersion: 9\nBuild-Ids: 00\nDescription: {BUILD_ID}\n\n"
         f"Package: shops-dbg\nVersion: 2.0\nBuild-Ids: 11 {BUILD_ID} 22\n"},
        r"apt-get install shops-dbg=2\.0"),
    "glibc": (with_status("shop", "libc6", libc6="/usr/bin/shop\n"),
              r"apt-get install libc6-dbg=1:2\.0~b-3"),
    "python": (with_status("shop", "libpython3.13\nSource: python3.13",
                           **{"libpython3.13": "/usr/bin/shop\n"}),
               r"apt-get install python3\.13-dbg=1:2\.0~b-3"),
    "another architecture": (with_status("dpkg\nArchitecture: amd64", "dpkg\nArchitecture: i386"),
                             r"apt-get install shop-dbgsym:amd64=.*"),
    "a version that is unsafe to paste": (with_status("1:2.0~b-3", "1; reboot"),
                                          r"apt-get install shop-dbgsym \(.*"),
    "alpine": ({"lib/apk/db/installed": "P:a\no:a\nF:usr/lib\nR:shop\n\n"
                                        "P:shop-cli\no:shop\nF:usr\nF:usr/bin\nR:x\nR:shop\n"},
               r"apk add shop-dbg \(.*"),
    "fedora": ({"usr/bin/dnf": "#!"}, rf"dnf .* install \S+/ab/{BUILD_ID[2:]}\.debug \(.*"),
}


@needs_root
@pytest.mark.parametrize("case", CASES)
def test_a_container_has_its_own_packages(case, tmp_path):
    files, command = CASES[case]
    assert re.fullmatch(f"run in its container: {command}", fix_in_container(tmp_path, files) or "")


@needs_root
@pytest.mark.parametrize("files", [
    {}, {**DEBIAN, "var/lib/dpkg/info/shop:amd64.list": "/usr/bin/shop2"},
    with_status("shop", "$(id)", **{"$(id)": "/usr/bin/shop\n"}),
    with_status("shop", "-o", **{"-o": "/usr/bin/shop\n"}),
], ids=["no database", "no owner", "a shell's words", "an option"])
def test_no_package_is_made_up(files, tmp_path):
    assert fix_in_container(tmp_path, files) is None


@needs_root
@pytest.mark.parametrize("kind", ["fifo", "link out of the root"])
def test_a_database_must_be_a_file_in_the_root(kind, tmp_path):
    status = tmp_path / "root/var/lib/dpkg/status"

    def change():
        status.rename(tmp_path / "status")
        if kind == "fifo":
            os.mkfifo(status)
        else:
            status.symlink_to(tmp_path / "status")

    assert fix_in_container(tmp_path / "root", DEBIAN, change) is None


@needs_root
def test_a_file_that_was_upgraded_meanwhile_has_no_package(tmp_path):
    def upgrade():
        (tmp_path / PROGRAM).unlink()
        shutil.copy(workload("causes.c"), tmp_path / PROGRAM)

    assert fix_in_container(tmp_path, DEBIAN, upgrade) is None


def test_this_machine_agrees_with_dpkg():
    version = run("dpkg-query", "-W", "-f", "${Version}\n", "zlib1g").split()[0]
    program = workload("causes.c", "-s", "-Wl,--no-as-needed", "-lz")
    with unprivileged() as user, waiting("none", user.copy(program),
                                         **user.process_options) as target:
        report = stacktop("doctor", "-p", target.pid, **user.options)
    library = re.search(r"libz\.so\S*", report.out)[0]
    if finding(report, library)[0] == "ok":
        pytest.skip("zlib's debug package is installed")
    assert package_fix(report, library).startswith(f"run: apt-get install zlib1g-dbgsym={version}")
    assert package_fix(report, "causes") is None
