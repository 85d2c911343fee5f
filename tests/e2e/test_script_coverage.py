"""Samples that lack their script frames are counted and explained everywhere."""
import json
import re

import pytest
from harness import stacktop
from script_file import ScriptProfile, native, script
from terminal import terminal

EVAL = native("/usr/bin/python3.11", "_PyEval_EvalFrameDefault")
REMEDIES = {"denied": "sample with sudo", "unknown version": "3.8 to 3.15",
            "not recorded": "record with stacktop", "starting": "before the interpreter",
            "read late": "use sudo", "lost": "lower the rate", "inconsistent": "two states",
            "too deep": "only the innermost"}


def profile_with(tmp_path, status):
    """Of 100 samples in a script, 25 have this status. Another 100 ran none."""
    profile = ScriptProfile().sample(EVAL + [script("run", "/app.py", 1)], 75, script="read")
    profile.sample(EVAL, 25, script=status, comm="late").sample(native("/bin/db", "sort"), 100)
    return profile.save(tmp_path / "p")


@pytest.mark.parametrize("status", REMEDIES)
def test_each_reason_survives_saving_and_has_a_remedy(tmp_path, status):
    saved = stacktop("report", profile_with(tmp_path, status), "--format", "pprof").raw
    report = stacktop("report", "-", "--format", "json", input=saved)
    read, other = json.loads(report.out)["scripts"]
    assert read == {"status": "read", "samples": 75, "weight": 75_000_000, "remedy": None}
    assert (other["status"], other["samples"]) == (status, 25)
    assert REMEDIES[status] in other["remedy"]
    explanation, summary = report.err.splitlines()
    assert re.search(rf"25 of 100 samples .*\({status}\): .*{REMEDIES[status]}", explanation)
    assert "200 samples, 200 whole" in summary


@pytest.mark.parametrize("format", ["text", "stacks", "svg", "dot"])
def test_headings_have_the_shares(tmp_path, format):
    report = stacktop("report", profile_with(tmp_path, "read late"), "--format", format)
    assert "script frames: 75.0% read, 25.0% missing (read late)" in report.out


@pytest.mark.parametrize("status, flags", [("read", []), ("denied", ["--frames", "native"])])
def test_nothing_is_said_if_no_wanted_frames_are_missing(tmp_path, status, flags):
    path = profile_with(tmp_path, status)
    report = stacktop("report", path, *flags)
    assert "script" not in report.out + report.err
    with terminal("view", path, *flags) as screen:
        screen.expect("200 samples", without="script frames")


def test_json_of_native_samples_has_no_new_key():
    report = stacktop("report", "-", "--format", "json", input=b"app;main 1\n")
    assert "scripts" not in json.loads(report.out)


def test_the_header_has_the_share_and_leads_to_the_reasons(tmp_path):
    path = profile_with(tmp_path, "read late")
    with terminal("view", path) as screen:
        screen.click("script frames 75%")
        screen.expect("Script frames", r"25 of 100 samples .*\(read late\)", "sudo")
    with terminal("view", path, "--comm", "late", size=(140, 24)) as screen:
        screen.expect(r"script frames 0\.0% \(m says why\)")
