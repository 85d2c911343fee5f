"""--fold-unnamed, and its key."""
import re
from collections import Counter

import pytest

from chains import MAIN, assert_chain, count, profile
from harness import folded, stacktop, workload
from script_file import JIT, KERNEL, ScriptProfile, native, script
from terminal import terminal


def app(*names):
    return native("/srv/app", *names)


def libz(*names):
    return native("/lib/libz.so.1", *names)


Z1, Z2 = "libz.so.1+0x10", "libz.so.1+0x20"
CASES = {
    "a run": (app("main") + libz("deflate", Z1, Z2, "[libz.so.1]"), "main;deflate"),
    "the nearest caller": (libz("compress", Z1, "deflate", Z2), "compress;deflate"),
    "named callees stay": (libz("deflate", Z1) + app("on_data"), "deflate;on_data"),
    "a caller in another library": (app("main") + libz(Z1, Z2), f"main;{Z1};{Z2}"),
    "no named caller": (libz(Z1, Z2), f"{Z1};{Z2}"),
    "a callback": (libz("deflate", Z1) + app("app+0x30") + libz(Z2), f"deflate;app+0x30;{Z2}"),
    "a program": (app("main", "app+0x30"), "main"),
    "a name with an offset": (libz("deflate", "fill+0x10"), "deflate;fill+0x10"),
    "the kernel": (libz("deflate", Z1) + native("[kernel]", "fault", "[kernel]", kind=KERNEL),
                   "deflate;fault_[k];[kernel]_[k]"),
    "generated code": (app("main") + native("[jit]", "f", "[jit]", kind=JIT),
                       "main;f_[j];[jit]_[j]"),
    "a script": (app("eval") + [script("run", "/a.py")] + app("app+0x30"), "eval;run (a.py)"),
}


def save(folder, *samples):
    saved = ScriptProfile()
    for frames, weight in samples:
        saved.sample(frames, weight)
    (folder / "saved").write_bytes(saved.raw())
    return folder / "saved"


@pytest.mark.parametrize("case", CASES)
def test_a_report_and_a_saved_copy_fold_alike(case, tmp_path):
    frames, expected = CASES[case]
    saved, copy = save(tmp_path, (frames, 7)), tmp_path / "copy"
    assert len(folded(saved).stacks[0][0]) == 1 + len(frames)
    assert folded(saved, "--fold-unnamed").out == f"app;{expected} 7\n"
    stacktop("report", saved, "--fold-unnamed", "--format", "pprof", "-o", copy)
    assert folded(copy).out == f"app;{expected} 7\n"


def test_a_hidden_caller_takes_its_unnamed_functions_along(tmp_path):
    saved = save(tmp_path, (app("main") + libz("deflate", Z1), 7))
    assert folded(saved, "--fold-unnamed", "--hide", "deflate").out == "app;main 7\n"


def test_folded_text():
    text = f"app;deflate;{Z1};{Z2} 3\napp;deflate;{Z2} 2\napp;[unknown];{Z1} 1\n"
    assert sorted(folded("-", "--fold-unnamed", input=text.encode()).out.splitlines()) == [
        f"app;[unknown];{Z1} 1", "app;deflate 5"]


@pytest.fixture(scope="module")
def program():
    library = workload("stripped_library.c", "-DLIBRARY", "-shared", "-fPIC", "-s", name="libs.so")
    return workload("stripped_library.c", library, f"-Wl,-rpath,{library.parent}")


def test_a_live_run(program):
    report = profile("--fold-unnamed", "--", program, 0.15)
    assert_chain(report, f"{MAIN};compress(;callback)?", percent=100, among=".*;compress.*")
    assert count(report, ".*;compress") > count(report, ".*;callback") > 0


def test_every_sample_of_a_recording_keeps_its_weight(program, tmp_path):
    stacktop("record", "-o", tmp_path / "saved", "--", program, 0.15)
    flags = [tmp_path / "saved", "--focus", "^compress$", "--no-kernel"]
    plain, expected = folded(*flags), Counter()
    assert len(set(re.findall(r"libs\.so\+0x\w+", plain.out))) == 2
    for frames, weight in plain.stacks:
        expected[";".join(frame for frame in frames if "libs.so+" not in frame)] += weight
    assert {";".join(frames): weight
            for frames, weight in folded(*flags, "--fold-unnamed").stacks} == expected


def test_the_key_and_the_setting(tmp_path):
    saved = save(tmp_path, (libz("deflate", Z1), 30), (libz("deflate", Z1, Z2), 70))
    with terminal("view", saved) as screen:
        screen.expect(re.escape(Z2), without="unnamed folded")
        screen.press("u")
        screen.expect("unnamed folded", r"100\.0.*100\.0.* deflate", without=r"\+0x")
        screen.press("Escape")
        screen.expect(re.escape(Z2), without="unnamed folded")
    with terminal("view", saved, config="fold-unnamed = yes\n") as screen:
        screen.expect("deflate", without=r"\+0x")
        screen.click("unnamed folded")
        screen.expect(re.escape(Z2), without="unnamed folded")


def test_an_unnamed_row_tells_of_the_key_and_why_it_stays(tmp_path):
    with terminal("view", save(tmp_path, (app("main") + libz(Z1), 30))) as screen:
        screen.expect_detail(".*no symbol: u folds it")
        screen.press("u")
        screen.expect_detail(".*no named caller in its file")
