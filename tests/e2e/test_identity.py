"""Whose a sample is: its process's command line, parent, user, cgroup and container."""
import gzip
import json
import os
import pwd
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import (BUILD, NOBODY, ROOT, STACKTOP, folded, needs_root, running, stacktop,
                     unprivileged, wait_until, workload)
from perf_files import Event, file_form
from pprof_file import Profile, field, message, read_fields
from terminal import terminal

SECRET = "password=hunter2"


@pytest.fixture(scope="module")
def titles():
    return workload("titles.c")


def as_json(*arguments, **options):
    return json.loads(stacktop("report", "--format", "json", *arguments, **options).out)


def roots(report, function=None):
    weights = Counter()
    for frames, weight in report.stacks:
        if not function or function in frames:
            weights[frames[0]] += weight
    return weights


@pytest.fixture(scope="module")
def recording(titles, tmp_path_factory):
    """A shell that starts a shell, which starts the only process that does any work."""
    path = tmp_path_factory.mktemp("identity") / "saved.pb.gz"
    stacktop("record", "-o", path, "--", "sh", "-c",
             f"sh -c 'sleep 0.05; {titles} burn 0.15 {SECRET}; :' inner; :", "outer")
    return path


def check_jobs(titles, folder, *flags, **options):
    """Each job has its own line or none."""
    saved = folder / "jobs.pb.gz"
    run = stacktop("record", "-o", saved, *flags, "--", titles, "jobs", 25, titles, **options)
    jobs = {int(pid): f"worker job {job}" for pid, job in map(str.split, run.out.splitlines())}
    lines = {process["pid"]: process["cmdline"] for process in as_json(saved)["processes"]
             if process["pid"] in jobs}
    assert all(line in (jobs[pid], None) for pid, line in lines.items()), lines
    assert sum(map(bool, lines.values())) > len(jobs) / 2, lines
    in_jobs = roots(folded(saved, "--by", "cmdline", "-p", ",".join(map(str, jobs))), "run_job")
    assert in_jobs and set(in_jobs) <= {*jobs.values(), "titles [no cmdline]"}


@pytest.mark.parametrize("flags", [[], pytest.param(["-a"], marks=needs_root)], ids=str)
def test_processes_of_20_ms_have_their_own_lines(titles, tmp_path, flags):
    check_jobs(titles, tmp_path, *flags)


def test_processes_of_20_ms_without_privilege(titles):
    with unprivileged() as user:
        check_jobs(user.copy(titles), user.folder, **user.options)


def test_a_sample_has_the_title_of_its_time(titles):
    report = folded("--by", "cmdline", "--", titles, "phases", 2, "." * 40)
    for function in ["reading", "writing"]:
        weights = roots(report, function)
        assert weights[f"server {function}"] > 0.6 * sum(weights.values()), weights


@pytest.mark.slow
def test_titles_are_read_without_a_sample(titles):
    with terminal("-F", 1, "--", titles, "settle", 60, "." * 40, size=(120, 24)) as screen:
        screen.expect("F10")
        screen.press("4")
        screen.expect("server: waiting", "server: child", without=r"\(titles\)")


@pytest.mark.slow
def test_a_crowd_is_read_seldom_and_the_user_is_told(titles):
    report = folded("-F", 10000, "--duration", 20, "--", titles, "crowd", 600)
    assert "each command line is read only every" in report.err
    assert "state and RSS are read only every" in report.err


def test_ancestors_are_saved_under_the_lines_that_they_ran(titles, recording, tmp_path):
    converted = tmp_path / "converted.pb.gz"
    stacktop("report", recording, "--format", "pprof", "--comm", "titles", "-o", converted)
    for path in [recording, converted]:
        profile = as_json(path, "--comm", "titles")
        outer, inner, worker = profile["processes"]
        assert [each["parent"] for each in profile["processes"]] == [None, 0, 1]
        assert outer["cmdline"].endswith(" outer") and inner["cmdline"].endswith(" inner")
        assert worker["cmdline"] == f"{titles} burn 0.15 {SECRET}"
        assert worker["ppid"] == inner["pid"] and worker["ended"] - worker["started"] > 0.15
        assert worker["user"] == pwd.getpwuid(os.geteuid()).pw_name
        assert {thread["process_index"] for thread in profile["threads"]} == {2}


def test_other_pprof_tools_see_labels(titles, recording, tmp_path):
    """As if one had rewritten the file, which drops stacktop's own fields."""
    fields = read_fields(gzip.decompress(recording.read_bytes()))
    plain = tmp_path / "plain.pb"
    plain.write_bytes(b"".join(field(number, value) for number, value in fields if number < 100))
    assert roots(folded(plain, "--by", "cmdline"))[f"{titles} burn 0.15 {SECRET}"]
    stripped = stacktop("report", plain, "--no-cmdline", "--format", "recording")
    assert SECRET.encode() not in gzip.decompress(stripped.raw)


@pytest.mark.parametrize("form", ["recording", "pprof", "json"])
def test_converting_can_leave_out_command_lines(recording, form):
    def saved(*flags):
        raw = stacktop("report", recording, "--format", form, *flags).raw
        return raw if form == "json" else gzip.decompress(raw)

    assert SECRET.encode() in saved()
    assert not re.search(rb"hunter2|inner|outer", saved("--no-cmdline"))


def test_recording_can_leave_out_command_lines(titles, tmp_path):
    path = tmp_path / "saved.pb.gz"
    stacktop("record", "--no-cmdline", "-o", path, "--", titles, "burn", 0.1, SECRET)
    assert SECRET.encode() not in gzip.decompress(path.read_bytes())
    profile = as_json(path)
    assert profile["title"] == "" and profile["processes"][0]["user"]
    assert "no sample has a cmdline" in folded(path, "--by", "cmdline").err
    assert "--no-cmdline" in folded(path, "--by", "cmdline", "--no-cmdline", status=2).err


def test_a_file_without_identities_says_so(tmp_path):
    event = Event()
    (tmp_path / "perf.data").write_bytes(file_form([event], [event.comm(1, "old"),
                                                             event.sample(2)]))
    for path in [tmp_path / "perf.data", ROOT / "tests/fuzz/corpus/pprof/version-1.pb.gz"]:
        for key in ["cmdline", "user", "cgroup"]:
            report = folded(path, "--by", key)
            assert f"no sample has a {key}" in report.err
            assert all(root.endswith(f"[no {key}]") for root in roots(report))


def test_any_command_line_stays_text(titles):
    hostile = b"a;b\x1b]0;x\x07\n\xff\"<svg>" + b"y" * 100_000
    with running(titles, "burn", 60, os.fsdecode(hostile)) as process:
        wait_until(lambda: b"burn" in Path(f"/proc/{process.pid}/cmdline").read_bytes())
        saved = stacktop("record", "-o", "-", "--duration", 0.3, "-p", process.pid).raw
    (root,) = roots(folded("-", "--by", "cmdline", input=saved))
    assert root.startswith(f'{titles} burn 60 a:b?]0:x? ?"<svg>yyy') and root.endswith("y...")
    assert len(root) < 4200
    assert as_json("-", input=saved)["processes"][0]["cmdline"].replace(":", ";") == \
        root.replace(":", ";")


def own_file(*fields):
    """A recording with one sample, whose identity is number 1."""
    profile = Profile("samples/count", "cpu/count")
    sample = message(b"", b"\1\1") + profile.label("event", "cpu") + profile.label("pid", 7)
    return b"".join([field(100, 1), profile.raw(), field(101, message(profile.string("cpu"))),
                     *fields, field(2, sample + field(100, 1)), field(103, 1)])


def test_a_files_parents_may_form_a_cycle():
    cycle = [field(104, message(1, 7, 8, f11=b"\x1bchild")), field(104, message(2, 8, 7)),
             field(105, 1), field(105, 2)]
    processes = as_json("-", input=own_file(*cycle))["processes"]
    assert [(each["pid"], each["parent"], each["cmdline"]) for each in processes] == \
        [(8, None, None), (7, 0, "?child")]
    assert "damaged" in stacktop("report", "-", input=own_file(), status=1).err


@needs_root
@pytest.mark.parametrize("program", ["stacktop", "stacktop-static"])
def test_users_by_name_or_else_by_number(titles, program):
    if not (BUILD / program).exists():
        pytest.skip("it needs make static")
    with unprivileged() as user:
        burn = [user.copy(titles), "burn", 60]
        with running(*burn, user=NOBODY) as named, running(*burn, user=54321) as unnamed:
            report = folded("--by", "user", "--duration", 0.3, "-p", f"{named.pid},{unnamed.pid}",
                            program=BUILD / program)
    assert set(roots(report)) == {pwd.getpwuid(NOBODY).pw_name, "54321"}


@needs_root
def test_a_name_service_that_never_answers(titles, tmp_path):
    if b"libasan" in STACKTOP.read_bytes():
        pytest.skip("the sanitizer's library must be loaded first")
    shim = workload("slow_users.c", "-shared", "-fPIC")
    report = folded("--by", "user", "--", titles, "burn", 0.2,
                    env={**os.environ, "LD_PRELOAD": str(shim)}, timeout=30)
    assert roots(report)["0"] > report.weight() / 2


def test_a_blocked_read_delays_neither_the_others_nor_the_exit(titles):
    if b"libasan" in STACKTOP.read_bytes():
        pytest.skip("the sanitizer's library must be loaded first")
    shim = workload("blocked_cmdline.c", "-shared", "-fPIC")
    with running(titles, "burn", 60) as one, running(titles, "burn", 60) as two:
        report = folded("--by", "cmdline", "--duration", 0.6, "-p", f"{one.pid},{two.pid}",
                        env={**os.environ, "LD_PRELOAD": str(shim)}, timeout=30)
    assert set(roots(report)) == {f"{titles} burn 60", "titles [no cmdline]"}


@needs_root
def test_a_containers_cgroup(titles, tmp_path):
    places = [Path("/sys/fs/cgroup", name) for name in ["unified", ""]]
    root = next((root for root in places if os.access(root / "cgroup.procs", os.W_OK)), None)
    if not root:
        pytest.skip("no cgroup can be made here")
    identifier = f"{os.getpid():012x}" + "e" * 52
    group = root / f"libpod-{identifier}.scope"
    group.mkdir()
    try:
        with running(titles, "burn", 60) as process:
            (group / "cgroup.procs").write_text(str(process.pid))
            saved = stacktop("record", "-o", "-", "--duration", 0.2, "-p", process.pid).raw
    finally:
        group.rmdir()
    (path,) = roots(folded("-", "--by", "cgroup", input=saved))
    assert path.endswith(f"/{group.name}")
    assert set(roots(folded("-", "--by", "container", input=saved))) == \
        {f"podman:{identifier[:12]}"}


def test_the_screen_searches_groups_and_saves_without_command_lines(recording):
    with terminal("view", recording, size=(250, 30)) as screen:
        screen.expect("F10", "main")
        screen.press("p")
        screen.type("burn.*hunter2")
        screen.expect(r"│ titles +pid \d+", without="all processes")
        screen.press("Escape")
        screen.expect("F10", without="╭")
        screen.press("y")
        screen.type("cmdline\r")
        screen.expect(SECRET)
        screen.press("F9")
        screen.type("secrets\r")
        screen.expect(r"\[ \] cmdlines +left out")
        screen.type("json\r")
        screen.press("C-u")
        screen.type("saved.json\r")
        screen.expect("Saved saved.json", SECRET)
        saved = (screen.folder / "saved.json").read_text()
        assert screen.quit() == 0
    assert "titles [no cmdline]" in saved and SECRET not in saved


def test_a_saved_filter_does_not_quote_a_command_line_that_is_left_out(recording):
    with terminal("view", "--no-cmdline", recording, size=(250, 30)) as screen:
        screen.expect("F10", "main")
        screen.press("4", "F4")
        screen.type(f"{SECRET}\r")
        screen.expect(f"comm: {SECRET}")
        screen.press("F9")
        screen.type("svg\r")
        screen.press("C-u")
        screen.type("saved.svg\r")
        screen.expect("Saved saved.svg")
        saved = (screen.folder / "saved.svg").read_text()
    assert "__libc_start_main" in saved and SECRET not in saved


@pytest.mark.slow
@pytest.mark.parametrize("command", [["record"], ["report", "--max-memory", "16M"]], ids=str)
def test_endless_titles_take_bounded_memory(titles, tmp_path, command):
    """Each is 4 KB, and about 70 a second are read."""
    def resident():
        status = Path(f"/proc/{profiler.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    def resident_after(seconds):
        with pytest.raises(subprocess.TimeoutExpired):
            profiler.wait(seconds)
        return resident()

    if b"libasan" in STACKTOP.read_bytes():
        pytest.skip("the sanitizer keeps freed memory")
    with running(STACKTOP, *command, "-o", tmp_path / "out", "--", titles, "churn", 130,
                 "." * 4000, stderr=subprocess.DEVNULL) as profiler:
        early = max(resident_after(5) for _ in range(12))
        late = resident_after(60)
        assert profiler.wait(60) == 0
    assert late < early + 6 * 1024
