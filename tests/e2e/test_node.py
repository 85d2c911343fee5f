"""JavaScript frames, on a Node that was started first and has no flags, unless a test names one."""
import re
import subprocess
from pathlib import Path

import pytest

from engines import (assert_split, chains_in, impossible, in_container, in_the_matrix,  # noqa: F401
                     line_in, node, node_scene, only_child, play, playing, screen_on, script_share,
                     share_of, watch, whole_share)
from harness import folded, needs_root, stacktop
from machine import need_working
from sampling import Caller, user  # noqa: F401

TIERS = {"interpreted": ["--no-opt", "--no-sparkplug", "--no-maglev"],
         "baseline": ["--no-opt", "--no-maglev", "--sparkplug"], "maglev": ["--no-opt", "--maglev"]}
ANONYMOUS = f"<anonymous>:{line_in('scenes.js', 'anonymous')}"
POSSIBLE = {
    "tiny": ["tiny;Shapes.a1;Shapes.a2;Shapes.a3", "tiny;b1;b2;b3", "tiny;c1;c2;c3", "tiny;Shapes"],
    "closures": [f"closures;a1;a2;a3;{ANONYMOUS}", "closures;b1;b2"],
}


def own_chains(report, scene):
    """Without builtins, which the optimiser may leave out."""
    chains = {}
    for chain, weight in chains_in(report, scene).items():
        chain = re.sub(r";(\w+ \(<builtin>\)|\[regular expression\])", "", chain)
        chains[chain] = chains.get(chain, 0) + weight
    return chains


def assert_right(report, scene, least_named):
    chains = own_chains(report, scene)
    named = {chain: weight for chain, weight in chains.items() if "[unknown" not in chain}
    wrong = impossible(named, *POSSIBLE[scene])
    assert sum(wrong.values()) < 0.005 * sum(chains.values()), wrong
    assert 100 - script_share(report, "partly named") >= least_named, report.err
    assert whole_share(report) >= 99, report.err
    return chains


def test_three_callers_of_an_inlined_leaf(node, user):  # noqa: F811
    report = play(node_scene(node, user, "split", 300), user, seconds=1.2)
    assert_split(report)
    assert whole_share(report) >= 99 and "JIT code lacks names" not in report.err, report.err


def test_tiny_calls_through_builtins(node):  # noqa: F811
    report = play(node_scene(node, Caller, "tiny", 0), Caller, seconds=1)
    assert share_of(assert_right(report, "tiny", 97), r".*Shapes\.a3") > 2
    assert report.weight("Shapes.a3 (scenes.js)", "stringify (<builtin>)") > 0
    assert "[regular expression]" in report.out


def test_young_closures(node, user):  # noqa: F811
    report = play(node_scene(node, user, "closures", 0), user, seconds=0.8)
    assert share_of(assert_right(report, "closures", 97 if user is Caller else 85), ".*;a3.*") > 10
    assert f"{ANONYMOUS} (scenes.js)" in report.out


@in_the_matrix
@pytest.mark.parametrize("tier", TIERS)
def test_each_tier_has_its_functions_and_lines(node, tier):  # noqa: F811
    known = subprocess.run([node, "--v8-options"], capture_output=True, text=True).stdout
    flags = [flag for flag in TIERS[tier] if "maglev" not in flag or "  --maglev (" in known]
    if tier == "maglev" and "MAGLEV" not in subprocess.run(
            [node, *flags, "--trace-opt", "-e", "for (let i = 0; i < 1e7; i++) (x => x)(i)"],
            capture_output=True, text=True).stdout:
        pytest.skip("this Node has no Maglev")
    assert_right(play(node_scene(node, Caller, "tiny", flags=flags), Caller, seconds=1), "tiny", 97)
    with playing(node_scene(node, Caller, "split", flags=flags), Caller) as target:
        assert_split(watch(target.pid, Caller, seconds=1.5))
        stacks = stacktop("report", "-p", target.pid, "--duration", 0.3, "--format", "stacks").out
    assert re.search(rf"leaf .*scenes\.js:{line_in('scenes.js', 'the hot line')}\b", stacks), stacks
    assert re.search(rf"""sixty .*scenes\.js:{line_in("scenes.js", "sixty's call")}\b""", stacks)


@needs_root
def test_the_instant_read_names_closures_that_run_once(node, tmp_path):  # noqa: F811
    """A full collection would free the functions themselves, so it is put off. The first samples
    are left out, since they may come before the read is set up."""
    need_working("BPF")
    flags, saved = ["--initial-old-space-size=1024"], tmp_path / "node.pb.gz"
    with playing(node_scene(node, Caller, "unseen", 0, flags=flags), Caller) as target:
        stacktop("record", "-p", target.pid, "-F", 2000, "--duration", 2, "-o", saved)
    chains = own_chains(folded("--frames", "script", "--from", 1, saved), "unseen")
    assert share_of(chains, ".*(use1;once2|use2;once1).*") < 0.5, chains
    assert share_of(chains, r".*;once\d .*") > 8 * share_of(chains, r".*\[unknown.*"), chains


@in_the_matrix
def test_streams_and_promises(node, user):  # noqa: F811
    report = play(node_scene(node, user, "streams", 0), user, seconds=2)
    assert 100 - script_share(report, "partly named") >= (97 if user is Caller else 85), report.err
    assert whole_share(report) >= 99 and "(node:internal/streams/writable)" in report.out


def test_an_add_on_in_both_directions_and_own_code(node, tmp_path):  # noqa: F811
    saved = tmp_path / "node.pb.gz"
    with playing(node_scene(node, Caller, "addOn"), Caller) as target:
        stacktop("record", "-p", target.pid, "--duration", 0.4, "-o", saved)
    mixed = folded("--frames", "mixed", saved)
    assert mixed.weight("addOn (scenes.js)", "through_c", "work_in_c") > 0, mixed
    assert mixed.weight("through_c", "calledFromC (scenes.js)", "leaf (scenes.js)") > 0, mixed
    assert "(node:internal/modules/cjs/loader)" in mixed.out and "[jit]" not in mixed.out
    assert "(node:" not in folded("--frames", "mixed", "--own-code", saved).out

    # Folded text keeps enough to be folded again.
    (tmp_path / "all.folded").write_text(folded(saved).out)
    again = folded("--frames", "script", tmp_path / "all.folded")
    assert again.weight("addOn (scenes.js)", "calledFromC (scenes.js)", "leaf (scenes.js)") > 0


def test_a_worker_in_a_container(node, user):  # noqa: F811
    with playing(in_container(node_scene(node, user, "worker"), user), user) as target:
        report = watch(only_child(target.pid), user, seconds=0.3)
    assert share_of(chains_in(report, "split"), r"split;\w+;leaf") > 95, report


@in_the_matrix
@pytest.mark.parametrize("scene, chain", [("wasm", "wasm;[WebAssembly]"),
                                          ("deep", "deep" + ";descend" * 901 + ";leaf")],
                         ids=["wasm", "deep"])
def test_other_frames(node, scene, chain):  # noqa: F811
    report = play(node_scene(node, Caller, scene), Caller, "--call-graph", "dwarf,8192", seconds=1)
    assert share_of(chains_in(report, scene), re.escape(chain)) > 95, report.err


def test_a_perf_map_names_webassembly(node, tmp_path):  # noqa: F811
    flags = ["--perf-basic-prof", f"--logfile={tmp_path}/log", "--no-logfile-per-isolate"]
    with playing(node_scene(node, Caller, "wasm", flags=flags), Caller) as target:
        report = watch(target.pid, Caller, seconds=0.3, frames="mixed")
        Path(f"/tmp/perf-{target.pid}.map").unlink()
    assert re.search(r"wasm \(scenes\.js\);[^; ]*(wasm-function|spin)", report.out), report


def test_a_wait_has_its_line(node):  # noqa: F811
    with playing(node_scene(node, Caller, "waiting", 0), Caller) as target:
        report = stacktop("report", "-p", target.pid, "-e", "off-cpu", "--duration", 0.3,
                          "--format", "stacks")
    assert re.search(rf"waiting .*scenes\.js:{line_in('scenes.js', 'the sleep')}\b", report.out)


def test_the_screen_shows_a_module_in_a_folder_with_a_space(node, tmp_path):  # noqa: F811
    module = tmp_path / "my app/größe.mjs"
    module.parent.mkdir()
    module.write_text("console.log('ready');\r\nfunction größe() {\r\n"
                      "  for (let i = 0; i < 1e7; i++);\r\n}\r\nfor (;;) größe();\r\n",
                      encoding="utf-8-sig")
    with playing([node, module], Caller) as target, screen_on(target.pid, Caller) as screen:
        screen.expect(r"FUNCTION.*\n.* größe +größe\.mjs")
        screen.press("a")
        screen.expect(r"\d\d\.\d% .* 3 +for \(let i")
        assert screen.quit() == 0
