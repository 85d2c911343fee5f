"""Script frames in reports, exports and on the screen, from profiles that are built here."""
import json
import re

import pytest
from harness import folded, stacktop
from script_file import JIT, KERNEL, ScriptProfile, native, script
from terminal import terminal

PYTHON = "/usr/bin/python3.11"
NUMPY = "/venv/lib/python3.11/site-packages/numpy/_umath.cpython-311-x86_64-linux-gnu.so"
EVAL = native(PYTHON, "_PyEval_EvalFrameDefault")
START = native("/lib/libc.so.6", "start") + native(PYTHON, "Py_BytesMain") + EVAL
MAIN = START + [script("<module>", "/srv/app.py", 30)]
READ = native("[kernel]", "read", kind=KERNEL)
PRICE = script("Cart.price", "/srv/app.py", 12)


def shop_profile():
    profile = ScriptProfile()
    for frames, count in [
            ([PRICE, *native(PYTHON, "python3.11+0x4d4890")], 40),
            ([PRICE, *native(NUMPY, "PyArray_Sum"), *EVAL, script("key", "/srv/app.py", 3)], 8),
            ([script("run", "/srv/a/__init__.py", 5), *native("/lib/libz.so.1", "deflate")], 20),
            ([script("run", "/srv/b/__init__.py", 7), *READ], 15),
            ([PRICE, *native(PYTHON, "gc_collect"), script("[garbage collection]")], 7)]:
        profile.sample(MAIN + frames, count, script="read")
    return profile.sample(START, 10)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return shop_profile().save(tmp_path_factory.mktemp("scripts") / "shop.pb.gz")


def lines(*arguments, **options):
    return set(folded(*arguments, **options).out.splitlines())


def as_json(*arguments, **options):
    return json.loads(stacktop("report", "--format", "json", *arguments, **options).out)


def script_functions(*arguments, **options):
    return {(each["name"], each["library"], each["file"]): each["total"]
            for each in as_json(*arguments, "--weight", "samples", **options)["functions"]
            if each["kind"] == "script"}


OUTER = "app;start;Py_BytesMain;_PyEval_EvalFrameDefault"
MODES = {
    "all": (f"{OUTER};<module> (app.py)", [
        "Cart.price (app.py);python3.11+0x4d4890 40",
        "Cart.price (app.py);PyArray_Sum;_PyEval_EvalFrameDefault;key (app.py) 8",
        "run (a/__init__.py);deflate 20", "run (b/__init__.py);read_[k] 15",
        "Cart.price (app.py);gc_collect;[garbage collection] 7"]),
    "mixed": ("app;start;<module> (app.py)", [
        "Cart.price (app.py) 40", "Cart.price (app.py);PyArray_Sum;key (app.py) 8",
        "run (a/__init__.py);deflate 20", "run (b/__init__.py);read_[k] 15",
        "Cart.price (app.py);[garbage collection] 7"]),
    "script": ("app;<module> (app.py)", [
        "Cart.price (app.py) 40", "Cart.price (app.py);key (app.py) 8", "run (a/__init__.py) 20",
        "run (b/__init__.py) 15", "Cart.price (app.py);[garbage collection] 7"]),
    "native": (OUTER, ["python3.11+0x4d4890 40", "PyArray_Sum;_PyEval_EvalFrameDefault 8",
                       "deflate 20", "read_[k] 15", "gc_collect 7"]),
}


def expected(mode):
    """The stack with no script frames is the same in every mode."""
    outer, inner = MODES[mode]
    return {f"{outer};{rest}" for rest in inner} | {f"{OUTER} 10"}


@pytest.mark.parametrize("mode", MODES)
def test_frames_chooses_what_a_stack_with_a_script_shows(shop, mode):
    assert lines(shop, "--frames", mode) == expected(mode)


@pytest.mark.parametrize("mode", MODES)
def test_a_saved_profile_has_the_chosen_frames(shop, mode):
    saved = stacktop("report", shop, "--frames", mode, "--format", "recording").raw
    assert lines("-", input=saved) == expected(mode)


@pytest.mark.parametrize("format", ["folded", "json", "pprof", "recording", "text", "stacks",
                                    "svg", "dot"])
def test_formats_for_programs_have_all_frames_and_the_others_mixed(shop, format):
    default, everything, mixed = (
        stacktop("report", shop, "--format", format, *flags).raw
        for flags in ([], ["--frames", "all"], ["--frames", "mixed"]))
    assert everything != mixed
    assert default == (mixed if format in ("text", "stacks", "svg", "dot") else everything)


def test_text_starts_with_the_hottest_script_function(shop):
    out = stacktop("report", shop).out
    rows = re.findall(r"^ +([\d.]+)% +[\d.]+%  (\S+) +(\S+)(?: +\S+:\d+)?$", out, re.M)
    assert rows[:2] == [("40.0", "Cart.price", "app.py"), ("20.0", "deflate", "libz.so.1")]
    assert {("0.0", "run", "a/__init__.py"), ("0.0", "run", "b/__init__.py")} < set(rows)


@pytest.mark.parametrize("format", ["pprof", "recording"])
def test_kind_file_and_line_survive_saving(shop, format):
    saved = stacktop("report", shop, "--format", format).raw
    assert script_functions("-", input=saved) == {
        ("<module>", "app.py", "/srv/app.py"): [90], ("key", "app.py", "/srv/app.py"): [8],
        ("Cart.price", "app.py", "/srv/app.py"): [55], ("[garbage collection]", "", None): [7],
        ("run", "__init__.py", "/srv/a/__init__.py"): [20],
        ("run", "__init__.py", "/srv/b/__init__.py"): [15]}
    stacks = stacktop("report", "-", "--format", "stacks", input=saved).out
    assert "#0   Cart.price at /srv/app.py:12\n  #1   <module> at /srv/app.py:30\n" in stacks


@pytest.mark.parametrize("mode", MODES)
def test_folded_text_reads_back_with_its_script_frames(shop, mode):
    """It names no libraries, so only its name tells that a function is the interpreter's."""
    text = folded(shop).raw.replace(b"gc_collect", b"gc_collect_main")
    got = folded("-", "--frames", mode, input=text).out.replace("gc_collect_main", "gc_collect")
    assert set(got.splitlines()) == expected(mode)


def test_py_spy_text_has_files_and_lines():
    text = (b"<module> (bin/serve:8);main (bin/serve:3);get (shop/app.py:12) 5\n"
            b"<module> (bin/serve:8);main (bin/serve:3);get (shop/app.py:14) 2\n"
            b"_load (<frozen importlib._bootstrap>:241);deflate (libz.so.1);f (zip.c:9) 1\n")
    assert script_functions("-", input=text) == {
        ("<module>", "serve", "bin/serve"): [7], ("main", "serve", "bin/serve"): [7],
        ("get", "app.py", "shop/app.py"): [7],
        ("_load", "<frozen importlib._bootstrap>", "<frozen importlib._bootstrap>"): [1]}
    stacks = stacktop("report", "-", "--format", "stacks", input=text).out
    assert "get at shop/app.py:14\n" in stacks
    assert folded("-", input=text).raw == text


@pytest.mark.parametrize("path", ["./app.py", ".venv/a.py", "lib/a.mjs", "node:fs/promises"])
def test_folded_text_has_script_files_of_each_kind(path):
    assert [key[2] for key in script_functions("-", input=f"app;f ({path}) 1\n".encode())] == [path]


@pytest.mark.parametrize("frame", ["f ()", "f (:1)", "f (.py)", "f(a.py)", "f (a.py:)",
                                   "f (a.py) x", "f (a.py:12345678901)", "app (deleted)",
                                   "f (a.py)_[j]"])
def test_other_frames_with_brackets_stay_native(frame):
    text = f"app;main;{frame} 1\n".encode()
    assert folded("-", input=text).raw == text
    assert not script_functions("-", input=text)


def test_a_stack_of_only_script_frames_keeps_its_weight_without_them():
    assert lines("-", "--frames", "native", input=b"app;f (a.py) 3\n") == {"app 3"}


@pytest.mark.parametrize("flags, weight", [
    (["--focus", r"^Cart\.price$"], 55), (["--focus", "garbage"], 7), (["--dso", "__init__"], 35),
    (["--dso", "/a/"], 20), (["--focus", "Cart", "--frames", "native"], 55)])
def test_filters_select_by_script_frames(shop, flags, weight):
    assert folded(shop, *flags).weight() == weight


def test_a_hidden_script_function_counts_in_its_caller(shop):
    assert "app;<module> (app.py) 35" in lines(shop, "--frames", "script", "--hide", "^run$")


def test_mixed_folds_the_trampolines_of_perf_mode_only_beside_script_frames(tmp_path):
    trampoline = native("[jit]", "py::Cart.price:/srv/app.py", kind=JIT)
    profile = ScriptProfile().sample(trampoline + EVAL + [PRICE], 2).sample(trampoline, 1)
    assert lines(profile.save(tmp_path / "p"), "--frames", "mixed") == {
        "app;Cart.price (app.py) 2", "app;py::Cart.price:/srv/app.py_[j] 1"}


def test_the_join_is_marked_among_the_frames_that_are_shown(tmp_path):
    profile = ScriptProfile().sample(MAIN + [PRICE], 1, stack="joined", joined=len(START))
    stacks = stacktop("report", profile.save(tmp_path / "p"), "--format", "stacks").out
    assert re.search(r"<module> .*\n  \[joined here\].*\n  #2   start ", stacks)


def test_a_baseline_matches_scripts_that_moved_and_no_other_file(shop, tmp_path):
    base = ScriptProfile()
    for path, count in [("/old/a/__init__.py", 1), ("/old/b/__init__.py", 2), ("/old/c.py", 4)]:
        base.sample([script("run", path, 1)], count)
    base.sample([script("Cart.price", "/old/app.py", 1)], 8)
    base.sample([script("key", "/old/sort.py", 1)], 16)
    totals = {key[::2]: total for key, total in
              script_functions(shop, "--base", base.save(tmp_path / "base")).items()}
    assert totals[("run", "/srv/a/__init__.py")] == [20, 1]
    assert totals[("run", "/srv/b/__init__.py")] == [15, 2]
    assert totals[("run", "/old/c.py")] == [0, 4]
    assert totals[("Cart.price", "/srv/app.py")] == [55, 8]
    assert totals[("key", "/srv/app.py")] == [8, 0]


def test_wrong_choices_of_frames_are_explained(shop):
    assert "mixed" in stacktop("report", shop, "--frames", "python", status=2).err
    assert "'view' or 'report'" in stacktop("record", "--frames", "script", status=2).err


def test_the_key_cycles_through_the_frames(shop):
    with terminal("view", shop) as screen:
        screen.expect(r"LIBRARY.*\n +40\.0% +55\.0% .*Cart\.price +app\.py", r"deflate +libz",
                      r"run +a/__init__\.py", r"run +b/__init__\.py", without="frames:|0x4d4890")
        screen.press("f")
        screen.expect("frames: script", r"20\.0% +20\.0% .*run +a/__init__", without="deflate")
        screen.press("f")
        screen.expect("frames: native", "0x4d4890", without="Cart")
        screen.press("f")
        screen.expect("frames: all", "0x4d4890", "Cart")
        screen.press("f")
        screen.expect("Cart", without="frames:|0x4d4890")
        screen.press("Escape")
        screen.expect("frames: all")


def test_the_flag_overrides_the_config_file(shop):
    with terminal("view", shop, config="frames = script\n") as screen:
        screen.expect("frames: script", "Cart", without="deflate")
    with terminal("view", shop, "--frames", "native", config="frames = script\n") as screen:
        screen.expect("frames: native", "deflate", without="Cart")
        screen.press("Escape")
        screen.expect("deflate", "Cart", without="frames:")


@pytest.mark.parametrize("keys, mode", [([], "all"), (["f"], "script")])
def test_a_save_has_all_frames_unless_others_were_chosen(shop, tmp_path, keys, mode):
    with terminal("view", shop) as screen:
        screen.expect("Cart")
        screen.press(*keys, "w", "Enter", "C-u")
        screen.type(f"{tmp_path}/saved\n")
        screen.expect(r"Saved\s")
    assert lines(tmp_path / "saved") == expected(mode)


def test_the_key_says_when_no_script_frames_are_being_read():
    with terminal("--frames", "native", "--", "sleep", "20") as screen:
        screen.expect("F10")
        screen.press("f")
        screen.expect("Script frames are not being read", without="frames: all")
        screen.quit()


def test_libraries_tells_files_of_one_name_apart(shop):
    with terminal("view", shop, "--frames", "script") as screen:
        screen.press("5")
        screen.expect(r"20\.0% .*a/__init__\.py.*\n.*15\.0% .*b/__init__\.py")
        screen.press("Down", "Down", "Enter")
        screen.expect("15 of 100 samples", r"run +__init__\.py")
