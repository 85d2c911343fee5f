"""The JVMs and Nodes under test, and their scenes. Paths come from STACKTOP_JAVAS and
STACKTOP_NODES, separated by colons, or else from PATH."""
import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, STACKTOP, WORKLOADS, need, workload
from machine import need_readable_memory
from sampling import Caller, let_run, profiling, ready
from terminal import terminal

# These may come in any Java method.
JVM_STUB = r";\[(safepoint|deoptimisation|intrinsic)\]$"

in_the_matrix = pytest.mark.skipif("STACKTOP_JAVAS" not in os.environ
                                   and "STACKTOP_NODES" not in os.environ,
                                   reason="it is slow, and runs in make check-runtimes")


def programs_fixture(name):
    paths = os.environ.get(f"STACKTOP_{name.upper()}S", name).split(":")

    @pytest.fixture(params=paths, ids=lambda path: Path(path).parent.parent.name or path, name=name)
    def program(request):
        need(request.param)
        if os.uname().machine != "x86_64":
            pytest.skip(f"the frames of {name} are read only on x86-64")
        return shutil.which(request.param)
    return program


java, node = programs_fixture("java"), programs_fixture("node")


def java_classes(java):
    """Scenes.java, compiled once by that JDK."""
    javac = Path(java).resolve().with_name("javac")
    need(javac)
    source = WORKLOADS / "Scenes.java"
    key = hashlib.sha256(bytes(javac) + source.read_bytes()).hexdigest()[:16]
    folder = ROOT / "build/workloads" / key
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            subprocess.run([javac, "-J-XX:TieredStopAtLevel=1", "-d", folder, source], check=True)
            (folder / "done").touch()
    return folder


def java_scene(java, user, scene, warm_up=300, *, flags=(), file=None):
    classes = [user.copy(path) for path in java_classes(java).glob("*.class")]
    if scene == "jni":
        file = user.copy(workload("jni_calls.c", "-shared", "-fPIC", name="jni_calls.so"))
    return [java, *flags, "-cp", classes[0].parent, "Scenes", scene, warm_up, file or ""]


def node_scene(node, user, scene, warm_up=200, *, flags=()):
    add_on = workload("node_add_on.c", "-shared", "-fPIC", name="add_on.node")
    return [node, *flags, user.copy(WORKLOADS / "scenes.js"), scene, warm_up, user.copy(add_on)]


@contextlib.contextmanager
def playing(command, user):
    """A scene that is warm. A JVM that is killed leaves its counters behind."""
    if subprocess.run(["sh", "-c", 'command -v "$0"', command[0]], capture_output=True,
                      **user.process_options).returncode:
        pytest.skip(f"another user may not run {command[0]}")
    with ready(*command, **user.process_options) as target:
        try:
            need_readable_memory(target.pid, **user.process_options)
            yield target
        finally:
            for counters in Path("/tmp").glob(f"hsperfdata_*/{target.pid}"):
                counters.unlink()


def watch(pid, user, *arguments, seconds=0.5, frames="script", **options):
    """A report on that much of the process's CPU time."""
    with profiling("-p", pid, "-F", 2000, "--frames", frames, *arguments, **user.options,
                   **options) as profiler:
        let_run(pid, seconds)
        return profiler.interrupt()


def play(command, user, *arguments, **options):
    with playing(command, user) as target:
        return watch(target.pid, user, *arguments, **options)


def screen_on(pid, user, **options):
    is_other = user is not Caller and user.process_options.get("user")
    wrapper = ["--reuid=65534", "--regid=65534", "--clear-groups"] if is_other else []
    return terminal(*wrapper, user.options.get("program", STACKTOP), "-p", pid, program="setpriv",
                    **options)


def in_container(command, user):
    """It runs as pid 1, with mounts of its own."""
    need("unshare")
    wrapper = ["unshare", "--user", "--map-current-user", "--pid", "--mount", "--fork",
               "--kill-child"]
    if subprocess.run([*wrapper, "true"], **user.process_options).returncode:
        pytest.skip("this user may not create namespaces")
    return [*wrapper, *command]


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def chains_in(report, scene):
    """The weight of each chain below `play`, without the workload's own class or file."""
    found = Counter()
    for frames, weight in report.stacks:
        names = [re.sub(r"^Scenes[.$]| \(scenes\.js\)$", "", frame) for frame in frames]
        if "play" in names and scene in names:
            found[re.sub(JVM_STUB, "", ";".join(names[names.index("play") + 1:]))] += weight
    assert sum(found.values()) > 100, report
    return found


def share_of(chains, pattern):
    matching = sum(weight for chain, weight in chains.items() if re.fullmatch(pattern, chain))
    return 100 * matching / sum(chains.values())


def impossible(chains, *possible):
    """The chains that do not begin one of these."""
    return {chain: weight for chain, weight in chains.items()
            if not any(f"{each};".startswith(f"{chain};") for each in possible)}


def script_share(report, status):
    """The percentage of the script's samples that the closing lines give this status."""
    found = re.search(rf"([\d,]+) of ([\d,]+) samples in a script .*\({status}\)", report.err)
    part, whole = (int(count.replace(",", "")) for count in found.groups()) if found else (0, 1)
    return 100 * part / whole


def whole_share(report):
    return 100 * (report.summary["whole"] + report.summary["joined"]) / report.summary["samples"]


def assert_split(report):
    chains = chains_in(report, "split")
    assert not impossible(chains, "split;sixty;leaf", "split;thirty;leaf", "split;ten;leaf"), chains
    for caller, share in {"sixty": 60, "thirty": 30, "ten": 10}.items():
        assert abs(share_of(chains, f"split;{caller};leaf") - share) <= 4, chains


def line_in(file, comment):
    lines = (WORKLOADS / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))
