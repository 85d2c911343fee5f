"""OCaml 5's stacks go on from C to a fiber and to its parents. STACKTOP_OCAMLS lists programs."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from chains import MAIN
from harness import WORKLOADS
from switches import OTHER_STACK, USERS, assert_callers, profile_as, programs


def function(name):
    return rf"(caml)?Fibers[._$]+{name}(_\d+)?"


def fiber(*names):
    """From main, through the scheduler or the fiber's first turn."""
    return (rf"{MAIN};.*;caml_start_program;caml_program;{function('entry')};"
            rf"({function('schedules')}|.*iter.*);caml_runstack;"
            + ";".join(map(function, ("repeats", *names))))


CHAINS = {
    rf"{function('computes')}(;{function('fib')})+": fiber(),
    "caml_c_call;caml_format_int.*": rf"{fiber('formats')};[^;]*string_of_int[^;]*",
    "caml_hash(;.*)?": fiber("hashes"),
    "caml_c_call;caml_float_of_string.*":
        rf"{fiber('deep')}(;{function('parses')}){{701}}(;{function('descends')}){{2}}",
}


@pytest.fixture(scope="module", params=programs("STACKTOP_OCAMLS"))
def program(request, tmp_path_factory):
    if not request.param:
        pytest.skip("OCaml 5 is not in Debian 12: run make check-ocaml")
    folder, tools = tmp_path_factory.mktemp("ocaml"), Path(request.param).parent
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    if (tools.parent / "conda-meta").exists():
        environment["OCAMLLIB"] = str(tools.parent / "lib/ocaml")
    shutil.copy(WORKLOADS / "fibers.ml", folder)
    subprocess.run([tools / "ocamlopt", "-g", "fibers.ml", "-o", "fibers"], check=True, cwd=folder,
                   env=environment)
    return folder / "fibers"


@pytest.mark.parametrize("user", USERS)
def test_each_sample_has_its_own_fiber(program, user):
    assert_callers(user, program, CHAINS, 4)


def test_a_stack_that_was_not_read_is_cut(program):
    report = profile_as("other", program, "--no-join", seconds=0.5)
    assert report.weight(OTHER_STACK, "caml_c_call", "caml_format_int") == report.weight(
        "caml_c_call", "caml_format_int") > 0, report
    assert report.summary["joined"] == 0
