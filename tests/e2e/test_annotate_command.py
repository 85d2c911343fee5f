"""stacktop annotate, and the same text from the save key."""
import re
import shutil
import subprocess
import sys

import pytest

from harness import ROOT, WORKLOADS, need, running, stacktop, unprivileged, workload
from machine import need_working
from script_file import ScriptProfile, native, script
from terminal import terminal
from test_durations import Recording

SOURCE = "".join(f"statement_{number}()\n" for number in range(1, 61))
MOSTLY = r"(?:[89]\d|100)\.\d%"


def annotate(*arguments, **options):
    return stacktop("annotate", *arguments, **options)


def table(report):
    return [" ".join(line.split()) for line in report.out.partition("SELF")[2].splitlines()[1:]]


@pytest.fixture
def shop(tmp_path):
    """price has 80 of 100 samples: 40, 30 and 10 on three lines."""
    path = str(tmp_path / "shop.py")
    (tmp_path / "shop.py").write_text(SOURCE)
    (tmp_path / "shop.py").chmod(0o644)
    profile = ScriptProfile()
    profile.sample([script("price", path, 10)], 40, comm="one", size=1)
    profile.sample([script("price", path, 30), script("price_with_tax", path, 50)], 30, size=2)
    profile.sample([script("price", path, 20)], 10, size=10)
    profile.sample([*native("/usr/bin/python3", "_PyEval_EvalFrameDefault"),
                    script("run", "/gone/a.py", 7)], 15)
    profile.sample([script("run", "/gone/b.py", 8)], 5)
    return profile.save(tmp_path / "shop.pb.gz")


def test_hot_lines_have_shares_amounts_places_and_context(shop):
    report = annotate("price", shop, "--limit", 2)
    assert "price (shop.py)\n80.0% of all cpu (80.0 ms) with what it calls, 50.0% (50.0 ms) " \
           "in itself\n" in report.out
    assert str(shop.with_name("shop.py")) in report.out and "match" not in report.err
    assert table(report) == [
        "8 statement_8()", "9 statement_9()", "50.0% 50.0% 40.0 ms shop.py:10 statement_10()",
        "11 statement_11()", "12 statement_12()", "...", "28 statement_28()", "29 statement_29()",
        "- 37.5% 30.0 ms shop.py:30 statement_30() -> price_with_tax",
        "31 statement_31()", "32 statement_32()",
        "12.5% 12.5% 10.0 ms in 1 more line; a higher --limit shows them"]


@pytest.mark.parametrize("flags, expected", [
    ("--comm one", ["100.0% 100.0% 40.0 ms shop.py:10"]),
    ("--ignore tax --weight field:size",
     ["28.6% 28.6% 40 shop.py:10", "71.4% 71.4% 100 shop.py:20"])])
def test_filters_and_weights_apply(shop, flags, expected):
    rows = table(annotate("price", shop, *flags.split()))
    assert [row.rpartition(" ")[0] for row in rows if "%" in row] == expected


def test_files_add_up_and_the_text_can_go_to_a_file(shop, tmp_path):
    other = shutil.copy(shop, tmp_path / "other")
    assert not annotate("price", shop, other, "-o", tmp_path / "out.txt").out
    assert re.search(r"50\.0% +80\.0 ms +shop\.py:10 ", (tmp_path / "out.txt").read_text())
    assert "writes text" in annotate("price", shop, "-o", tmp_path / "out.svg", status=2).err


def test_of_several_matches_the_heaviest_is_shown_and_each_can_be_named(shop):
    assert "\nprice_with_tax (shop.py)\n" in annotate("wi.h", shop).out
    report = annotate("run", shop)
    assert "\nrun (a.py)\n" in report.out
    assert re.search(r"2 functions match.*\n +15\.0%  run \(a.py\)\n +5\.0%  run \(b.py\)",
                     report.err)
    for arguments in [["run (b.py)"], ["run", "--dso", "b.py"]]:
        report = annotate(*arguments, shop)
        assert table(report) == ["100.0% 100.0% 5.00 ms b.py:8"] and "match" not in report.err


def test_a_timed_call_has_no_hot_line(tmp_path):
    path = Recording(("around:handle", 2), ("calls:handle", 0)).calls("main;handle", 3, 1000).save(
        tmp_path / "calls")
    text = stacktop("report", path).out
    assert re.search(r"handle +app\n.*called by main +app +app.c:", text), text
    assert stacktop("report", path, "--format", "svg").out.count("hottest at") == 1
    assert "charged to the function's entry" in stacktop("annotate", "handle", path).out


def test_what_is_missing_is_explained(shop):
    report = annotate("run (a.py)", shop, "--assembly")
    assert "Note: no source" in report.out
    assert "--symfs DIR" in report.err and "no instructions" in report.err
    for arguments, words in [(["absent"], "the hottest are.*\n +50.0%  price"),
                             (["price", "--focus", "run"], "the filters leave it out"),
                             (["_PyEval_EvalFrameDefault"], "--frames all"),
                             (["_PyEval_EvalFrameDefault", "--frames", "all"], "--symfs DIR")]:
        report = annotate(*arguments, shop, status=1)
        assert re.search(words, report.err) and not report.out
    assert "only this function's name" in annotate("b", "-", input=b"a;b 1\n", status=1).err


def test_names_and_source_stay_text(tmp_path):
    source = tmp_path / "a\x1b[2J.py"
    source.write_text("\x1b]0;title\x07\n")
    source.chmod(0o644)
    profile = ScriptProfile().sample([script("f\x1b[1m", str(source), 1)], 1)
    report = annotate("f", "-", input=profile.raw())
    assert "f?[1m" in report.out and not re.search("[\x1b\x07]", report.out + report.err)


def test_the_save_key_offers_the_selected_function(shop):
    with terminal("view", shop) as screen:
        screen.expect("price_with_tax")
        screen.type("w")
        screen.expect(r"hot lines of price\b", without="assembly")
        screen.type("annotate\n\x15out\n")
        screen.expect("Saved out")
        assert screen.file("out") == annotate("price", shop).out.strip()
        screen.press("Down", "a")
        screen.expect("TOTAL of price_with_tax")
        screen.type("wcmdlines\n")
        screen.expect(r"\[ \] cmdlines", "hot lines of price_with_tax")


def test_a_commands_inlined_function():
    report = annotate("inner", "-F", 4000, "--", workload("named.c", "-g"), 0.1)
    assert "\ninner (named), inlined\n" in report.out
    assert re.search(rf"{MOSTLY} .* named\.c:11 +SPIN\(rounds\); /\* the line in inner", report.out)


@pytest.mark.slow
def test_assembly_on_request_and_without_source(tmp_path):
    need_working("capstone")
    source, saved = tmp_path / "hot_line.c", tmp_path / "saved"
    shutil.copy(WORKLOADS / source.name, source)
    subprocess.run(["gcc", "-O2", "-g", f"-I{ROOT}", source, "-o", tmp_path / "app"], check=True)
    stacktop("record", "-F", 4000, "-o", saved, "--", tmp_path / "app", 0.2)
    call = rf"hot_line\.c:15.*\n.*{MOSTLY} .* [0-9a-f]+  (callq?|bl) +grind\n"
    assert re.search(call, annotate("main", saved, "--assembly").out)
    with terminal("view", saved) as screen:
        screen.expect("grind")
        screen.type("wassembly\n\x15out\n")
        screen.expect("Saved out")
        assert screen.file("out") == annotate("grind", saved, "--assembly").out.strip()
    source.unlink()
    report = annotate("main", saved)
    assert re.search(call, report.out) and "no source" in report.err
    (tmp_path / "app").unlink()
    report = annotate("main", saved)
    assert re.search(rf"{MOSTLY} .* hot_line\.c:15  -> grind", report.out)
    assert "--symfs" in report.err


@pytest.mark.slow
def test_a_running_process_with_no_debug_information():
    need_working("capstone")
    with unprivileged() as user, running(user.copy(workload("hot_line.c")), 60,
                                         **user.process_options) as process:
        report = annotate("grind", "-p", process.pid, "--duration", 0.5, **user.options)
    assert re.search(r"\d% .* [0-9a-f]+  \w+ ", report.out) and "build with -g" in report.err


SCRIPTS = {
    "spin.py": ("def spin():\n    total = 0\n"
                "    for i in range(20_000_000): total += i % 7  # hot\nspin()\n"),
    "spin.js": ("function spin() {\n  let total = 0;\n"
                "  for (let i = 0; i < 1e6; i++) total += i % 7; // hot\n  return total;\n}\n"
                "for (let round = 0; round < 1000; round++) spin();\n"),
    "Spin.java": ("class Spin {\n  static long spin(long total) {\n"
                  "    for (int i = 0; i < 1000000; i++) total += total % 7 + i; // hot\n"
                  "    return total;\n  }\n  public static void main(String[] arguments) {\n"
                  "    long total = 0;\n    for (int i = 0; i < 500; i++) total = spin(total);\n"
                  "    System.out.println(total);\n  }\n}\n"),
}


@pytest.mark.slow
@pytest.mark.parametrize("program, name, function", [
    (sys.executable, "spin.py", "spin"), ("node", "spin.js", "spin"),
    ("java", "Spin.java", "Spin.spin")])
def test_a_scripts_function(tmp_path, program, name, function):
    need(program, *["javac"] * (program == "java"))
    need_working("BPF")
    (tmp_path / name).write_text(SCRIPTS[name])
    (tmp_path / name).chmod(0o644)
    report = annotate(function, "--", program, tmp_path / name, cwd=tmp_path)
    assert re.search(rf"{MOSTLY} .* {name}:3 +for .* hot", report.out), report
