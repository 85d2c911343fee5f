"""Assertions on whole call chains, for the tests of the unwinder."""
import re
import subprocess

from harness import BUILD, folded

# From the root to main, and to a thread's function. libc's own frames have names only if its debug
# package is installed.
LIBC = r"(?:libc\.so\.6\+0x\w+|_*libc_start\w+|start_thread|_*clone3?|thread_start)"
MAIN = rf"_start(?:;{LIBC}){{1,2}};main"
THREAD = rf"{LIBC};{LIBC}"
CHAIN = "outer;middle;leaf"

# A launched command is sampled while exec frees its copy of our memory, which takes 4 ms under
# ASan. It has no user stack then.
IN_EXEC = r"\[cut: no user stack\];.*"
EXEC_SAMPLES = 20


def profile(*arguments, **options):
    return folded("-F", 4000, "--no-kernel", "--no-inline", *arguments, **options)


def count(report, pattern):
    """The samples whose whole stack, less the comm, matches."""
    return sum(weight for frames, weight in report.stacks
               if re.fullmatch(pattern, ";".join(frames[1:])))


def assert_chain(report, pattern, percent=95, among=".*"):
    total = count(report, among) - min(count(report, rf"(?={among}$){IN_EXEC}"), EXEC_SAMPLES)
    assert total >= 100, report
    assert 100 * count(report, pattern) / total >= percent, report


def measure(*arguments):
    """The figures that tests/bench/walk.c prints."""
    result = subprocess.run([BUILD / "bench/walk", "-q", *map(str, arguments)], text=True,
                            capture_output=True, timeout=120)
    print(result.stderr[:10000])  # pytest shows it if the test fails
    assert result.returncode == 0
    return {name: int(value) for name, value in re.findall(r"(.+): (\d+)", result.stdout)}
