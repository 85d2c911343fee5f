"""The command line, and a report from end to end."""
import signal
import subprocess

import pytest

from harness import STACKTOP, folded, running, stacktop, unprivileged, workload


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
])
def test_wrong_usage_names_the_cause(arguments, message):
    report = stacktop(*arguments.split(), status=2)
    assert message in report.err and not report.out


def test_help_fits_a_terminal_and_the_version_is_a_number():
    assert max(map(len, stacktop("--help").out.splitlines())) <= 80
    assert stacktop("--version").out.split()[1][0].isdigit()
