"""The command line, and a report from end to end."""
import os
import signal
import subprocess

import pytest

from harness import STACKTOP, folded, running, stacktop, unprivileged, workload
from pprof_file import Profile
from terminal import terminal


def assert_split(report):
    for caller, share in [("caller_60", 60), ("caller_30", 30), ("caller_10", 10)]:
        assert report.share("main", caller, "leaf", of=["leaf"]) == pytest.approx(share, abs=4)
    assert report.summary["whole"] >= 0.98 * report.summary["samples"]


@pytest.mark.threads
def test_time_is_split_among_callers():
    assert_split(folded("-F", 4000, "--", workload("split.c"), 1))


def test_time_is_split_among_callers_without_privilege():
    with unprivileged() as user:
        assert_split(folded("-F", 4000, "--", user.copy(workload("split.c")), 1, **user.options))


def test_without_a_terminal_plain_stacktop_reports():
    report = stacktop("--", workload("split.c"), 0.2)
    assert "leaf" in report.out and "caller_60" in report.out


def test_filters_on_a_live_target():
    split = workload("split.c")
    report = folded("--comm", "^split$", "--dso", "^split$", "--", "sh", "-c", f"{split} 0.1; :")
    assert {frames[0] for frames, _ in report.stacks} == {"split"}
    report = folded("--dso", "libnothing", "--", split, 0.1)
    assert not report.out and "no match" in report.err


def test_the_command_keeps_its_status_and_stays_out_of_the_results():
    report = folded("--", "sh", "-c", "echo chatter; exit 7", status=7)
    assert "chatter" in report.err and "chatter" not in report.out


def test_with_an_output_file_the_command_keeps_standard_output(tmp_path):
    assert stacktop("report", "-o", tmp_path / "out", "--", "echo", "mine").out == "mine\n"


def test_an_unwritable_output_is_refused_before_the_command_runs(tmp_path):
    report = stacktop("report", "-o", "no/out", "--", "touch", "ran", status=1, cwd=tmp_path)
    assert "no/out" in report.err and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_results(stop):
    script = f"{workload('split.c')} 0.2; echo done >&2; exec sleep 60"
    with running(STACKTOP, "report", "--format", "folded", "--", "sh", "-c", script,
                 stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while (line := process.stderr.readline()) != "done\n":
            assert line
        process.send_signal(stop)
        assert "main;caller_60;leaf" in process.communicate(timeout=30)[0]


@pytest.mark.parametrize("arguments, message", [
    ("--fokus x", "did you mean --focus"),
    ("-Z", "unknown flag -Z"),
    ("reprot", "stacktop report"),
    ("-F", "needs a value"),
    ("-F 0", "-F: '0' is not a whole number"),
    ("-F 99 -c 5", "not both"),
    ("--duration soon", "'soon' is not a time"),
    ("--duration nan", "'nan' is not a time"),
    ("--call-graph stack", "auto, dwarf, fp, lbr"),
    ("--call-graph dwarf,70000", "65,528"),
    ("--max-memory 1K", "at least 16"),
    ("--comm (", "not a regular expression"),
    ("--by colour", "field:NAME"),
    ("--by capture", "--capture SYMBOL"),
    ("--from 2 --to 1", "--from must come before --to"),
    ("--no-join=1", "takes no value"),
    ("report --format xml", "folded"),
    ("report -F 99 some.file", "is for sampling"),
    ("report some.file -- true", "not both"),
    ("report --", "no command follows"),
    ("record --keep 3", "--rotate"),
    ("record --focus x", "does not go with 'record'"),
    ("view", "needs a file"),
    ("nothing.pb.gz", "there is no file 'nothing.pb.gz'"),
    ("/", "there is no file '/'"),
    ("/bin/sh -c true", "stacktop -- /bin/sh"),
    ("-F 99 /dev/null", "is for sampling"),
    ("- -", "only one"),
    ("--symfs /", "needs a file"),
])
def test_wrong_usage_names_the_cause(arguments, message):
    report = stacktop(*arguments.split(), status=2)
    assert message in report.err and not report.out


def test_help_fits_a_terminal_and_the_version_is_a_number():
    assert max(map(len, stacktop("--help").out.splitlines())) <= 80
    assert stacktop("--version").out.split()[1][0].isdigit()


@pytest.fixture
def saved(tmp_path):
    profile = Profile("hits/count").add(["app!main", "app!parse"], 3, tenant="a", size=0)
    return profile.save(tmp_path / "saved.pb.gz")


def test_a_file_alone_is_viewed_or_reported(saved):
    saved.chmod(0o755)
    expected = stacktop("report", saved).out
    assert "parse" in expected
    assert stacktop("--symfs", "/", saved).out == expected
    assert stacktop("-", input=saved.read_bytes()).out == expected
    assert stacktop(saved, "--format", "folded").out == "main;parse 3\n"
    with terminal(saved) as screen:
        screen.expect("saved.pb.gz", "100.0% .*parse")


def test_a_file_does_not_take_the_place_of_a_command_word(saved):
    saved.rename(saved.parent / "view")
    assert "needs a file" in stacktop("view", cwd=saved.parent, status=2).err
    assert "parse" in stacktop("./view", cwd=saved.parent).out


def into_closed_pipe(*arguments, **options):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        return subprocess.run([STACKTOP, *map(str, arguments)], stdout=pipe, text=True,
                              stderr=subprocess.PIPE, timeout=60, **options)


@pytest.mark.parametrize("arguments", [
    "--help", "--version", "events cpu", "doctor", "saved.pb.gz",
    "report --format pprof saved.pb.gz", "report -o /dev/stdout saved.pb.gz"])
def test_a_closed_pipe_ends_quietly(saved, arguments):
    run = into_closed_pipe(*arguments.split(), cwd=saved.parent)
    assert (run.returncode, run.stderr) == (-signal.SIGPIPE, "")


def test_a_closed_pipe_leaves_a_target_running():
    with running("sleep", 60) as target:
        run = into_closed_pipe("dump", target.pid)
        assert run.returncode == -signal.SIGPIPE and "pipe" not in run.stderr
        assert target.poll() is None


@pytest.mark.parametrize("arguments", ["record -o -", "report --duration 0.3"])
def test_a_closed_pipe_does_not_leave_a_command_behind(arguments):
    run = into_closed_pipe(*arguments.split(), "--", "sh", "-c", "echo $$ >&2; exec sleep 100")
    assert run.returncode == -signal.SIGPIPE and "pipe" not in run.stderr
    pid = next(line for line in run.stderr.splitlines() if line.isdigit())
    assert not os.path.exists(f"/proc/{pid}")


def test_a_closed_pipe_hides_no_other_failure(saved):
    assert into_closed_pipe("report", "--", "sh", "-c", "exit 7").returncode == 7
    with open("/dev/full", "w") as full:
        run = subprocess.run([STACKTOP, saved], stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1 and "No space left" in run.stderr


@pytest.mark.parametrize("flag", ["--by", "--weight"])
def test_a_field_that_no_sample_has_is_pointed_out(saved, flag):
    notice = "no sample has a field 'tennant' (their fields: tenant, size)"
    assert notice in stacktop(saved, flag, "field:tennant").err
    assert notice in into_closed_pipe(saved, flag, "field:tennant").stderr
    with terminal(saved, flag, "field:tennant") as screen:
        screen.expect("no sample has a field 'tennant'")
    live = stacktop("report", flag, "field:size", "--", workload("split.c"), 0.05)
    assert "no sample has a field 'size' (their fields: none)" in live.err


def test_a_field_that_samples_have_is_not_called_missing(saved):
    assert "field" not in stacktop(saved, "--by", "field:tenant").err
    assert "'size' above zero" in stacktop(saved, "--weight", "field:size").err


@pytest.mark.slow
def test_the_live_screen_points_out_a_missing_field():
    with terminal("--by", "field:size", "--", workload("split.c"), 30) as screen:
        screen.expect("no sample so far has a field 'size'")
