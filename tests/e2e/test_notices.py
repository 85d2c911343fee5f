"""Notices: each has its wording, many of one kind are counted, and they are printed in time."""
import os
import re
import signal
import subprocess
from collections import Counter

from harness import ROOT, STACKTOP, folded, running, wait_until, workload

STRING = r'"(?:\\.|[^"\\\n])*"'
LITERAL = rf"{STRING}|'(?:\\.|[^'\\])+'"
KEPT = 8  # notices of one id
FILES = 20


def code_of(path):
    return re.sub(rf"({LITERAL})|/\*.*?\*/", lambda found: found[1] or "", path.read_text(),
                  flags=re.S)


def split_arguments(text):
    """The arguments of a call, from the text after its opening parenthesis."""
    arguments, depth = [""], 0
    for token in re.finditer(rf"{LITERAL}|.", text, re.S):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0:
            break
        if token[0] == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += token[0]
    return [argument.strip() for argument in arguments]


def calls():
    """Each call that adds a notice, as (id, number of arguments)."""
    for top in ("core", "symbols", "unwind", "tui"):
        for path in (ROOT / top).rglob("*.[ch]"):
            code = "" if path.parent.name == "base" and path.stem == "notices" else code_of(path)
            for call in re.finditer(r"\bnotice_(info|warning|error|from_error)\(", code):
                _, name, *arguments = split_arguments(code[call.end():])
                assert re.fullmatch(r'"[a-z0-9-]+"', name), f"{path}: {name} is not a literal id"
                yield name.strip('"'), len(arguments)


def rows():
    """Each row of the wording tables, as (id, number of placeholders)."""
    for path in (ROOT / "tui/notices").glob("*_wording.c"):
        code = code_of(path).replace("\\\n", "")
        macros = dict(re.findall(r"^#define (\w+)(.*)", code, re.M))
        for name, text in re.findall(rf'\{{\s*"([^"]+)",((?:{STRING}|[^"}}])+)\}}', code):
            text = re.sub(rf"{STRING}|\w+", lambda word: macros.get(word[0], word[0]), text)
            placeholders = re.findall(r"\{[^}]*\}?", text)
            assert set(placeholders) <= {"{}", "{count}", "{bytes}", "{seconds}"}, name
            yield name, len(placeholders)


def test_every_notice_has_one_wording_with_a_placeholder_for_each_argument():
    assert ("baseline-other-event", 2) in set(calls())
    assert set(calls()) == set(rows())
    assert not [name for name, count in Counter(name for name, _ in rows()).items() if count > 1]


def test_notices_about_many_deleted_programs_are_counted(tmp_path):
    program = workload("split.c", "-Wl,--build-id=0x" + "5a" * 20).read_bytes()
    for number in range(FILES):
        copy = tmp_path / f"gone{number}"
        copy.write_bytes(program.replace(b"\x5a" * 20, bytes([number + 1]) * 20))
        copy.chmod(0o755)
    # One rm for all, so that the records of every process fit in the ring of a stopped profiler.
    script = 'echo ready; read go; for p in gone*; do ./$p 0.03; done; rm gone*'
    with running(STACKTOP, "report", "-F", 200, "--call-graph", "fp", "-o", "report", "--",
                 "sh", "-c", script, cwd=tmp_path, text=True, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, stderr=subprocess.PIPE) as profiler:
        assert profiler.stdout.readline() == "ready\n"
        # While it is stopped, it cannot open a program before that is deleted.
        profiler.send_signal(signal.SIGSTOP)
        os.waitpid(profiler.pid, os.WUNTRACED)
        print(file=profiler.stdin, flush=True)
        wait_until(lambda: not list(tmp_path.glob("gone*")), timeout=60)
        profiler.send_signal(signal.SIGCONT)
        err = profiler.communicate(timeout=60)[1]
    lines = [line for line in err.splitlines() if "/gone" in line]
    counts = [line for line in lines if "more like this" in line]
    assert len(lines) - len(counts) == KEPT and 1 <= len(counts) <= 4, err
    assert counts[-1].startswith(f"stacktop: {FILES - KEPT} more like this: "), err
    assert err.splitlines()[-1].endswith(" lost"), err


def test_a_notice_is_printed_while_the_run_goes_on(tmp_path):
    base, log = tmp_path / "base", tmp_path / "log"
    base.write_text("app;main 1\n")
    with log.open("w") as err, running(STACKTOP, "report", "--format", "folded", "--base", base,
                                       "--", "cat", stdin=subprocess.PIPE,
                                       stdout=subprocess.DEVNULL, stderr=err) as profiler:
        wait_until(lambda: "--base is ignored" in log.read_text())
        assert profiler.poll() is None
        profiler.communicate(timeout=60)
    assert log.read_text().count("--base is ignored") == 1


def test_notices_come_before_the_error_of_a_failed_run():
    report = folded("-", input=b"app;main 1.5\nno weight\napp;main 1\n", status=1)
    notice, error = report.err.splitlines()
    assert "such as 1.5 on line 1, are rounded" in notice and "does not end in a weight" in error
