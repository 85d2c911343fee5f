"""A build, PostgreSQL, Python and Java, all busy at once."""
import contextlib
import shutil
import tempfile
import time
from pathlib import Path
from typing import Iterator

from instruments import ROOT, WORKLOADS, Command, run, target

WARM_UP = 8


@contextlib.contextmanager
def busy_database(folder: Path) -> Iterator[None]:
    """Debian's PostgreSQL under pgbench, with its data and its only socket in the folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    owner: Command = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "env",
                      "-C", folder, f"PGHOST={folder}", "LC_ALL=C"]
    shutil.chown(folder, "postgres")
    run([*owner, programs / "initdb", "--no-sync", "--auth=trust", "data"])
    run([*owner, programs / "pg_ctl", "start", "-D", "data", "-l", "log", "-o",
         f"-F -k {folder} -c listen_addresses="])
    try:
        run([*owner, programs / "pgbench", "--initialize"])
        with target([*owner, programs / "pgbench", "--no-vacuum", "--client=2", "--time=600"]):
            yield
    finally:
        run([*owner, programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate"])


@contextlib.contextmanager
def mixed_load() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        data, files = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        run(["javac", "-d", files, WORKLOADS / "Scenes.java"])
        stack.enter_context(busy_database(data))
        build = f"while make -sB -C {ROOT} BUILD={files}/build {files}/build/libtui.a; do :; done"
        commands: list[Command] = [
            ["env", f"TMPDIR={files}", "sh", "-c", build],
            ["/usr/bin/python3", WORKLOADS / "busy_script.py", 600],
            ["java", "-cp", files, "Scenes", "library", 0]]
        for command in commands:
            stack.enter_context(target(command))
        time.sleep(WARM_UP)
        yield
