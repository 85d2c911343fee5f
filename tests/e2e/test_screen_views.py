"""Every view and key, on profiles whose figures are known by construction."""
import random
import re
import unicodedata

import pytest

from harness import STACKTOP, folded, stacktop
from pprof_file import Profile
from terminal import terminal

MAIN = ["/lib/libc.so.6!start", "/srv/shop!main"]
COPY = "/lib/libc.so.6!memcpy"
LONG = "std::vector<std::pair<shop::Order, std::allocator<shop::Order> > >::emplace_back"
SIZES = pytest.mark.parametrize("size", [(80, 24), (200, 60)], ids=["80x24", "200x60"])


def shop_profile(parse_copies=30):
    """Ten seconds: the web process copies in the first five, and the db sorts in the last five."""
    profile = Profile("samples/count", "faults/count", "cpu/nanoseconds")
    web, db = {"pid": 100, "process": "web"}, {"pid": 200, "tid": 200, "comm": "db"}
    for tenth in range(100):
        def add(frames, count, faults=0, **labels):
            frames = MAIN + [frame if "!" in frame else f"/srv/shop!{frame}" for frame in frames]
            profile.add(frames, count, 0, count * 10**6, time=tenth * 100, event="cpu", **labels)
            if faults:
                profile.add(frames, 1, faults, 0, time=tenth * 100, event="faults", **labels)
        if tenth < 50:
            add(["serve", "parse", COPY], parse_copies, 1, tid=100, comm="web", capture="GET /",
                **web)
            add(["serve", "render", COPY], 10, 3, tid=101, comm="painter", capture="PUT /", **web)
            add(["serve", "render"], 20, tid=101, comm="painter", capture="PUT /", **web)
        else:
            add(["query", "sort", "sort", "sort"], 25, **db)
            add(["query", LONG], 15, **db)
    return profile


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return shop_profile().save(tmp_path_factory.mktemp("screen") / "shop.pb.gz")


def row(*cells):
    """A line that has these cells, in this order."""
    return "^" + "".join(rf".*(?<![\w.]){re.escape(cell)}(?![\w])" for cell in cells)


def rows(*lines):
    """Lines that follow each other."""
    return r".*\n".join(row(*cells) for cells in lines)


@SIZES
def test_functions_expand_into_callers_and_callees(shop, size):
    with terminal("view", shop, size=size) as screen:
        screen.expect(r"shop\.pb\.gz", "5,000 samples", "F1 ?Help.*F10 ?Quit",
                      rows(("40.0%", "40.0%", "memcpy", "libc.so.6"), ("25.0%", "25.0%", "sort"),
                           ("20.0%", "30.0%", "render"), ("15.0%", "emplace_back")))
        screen.press("Right")
        screen.expect(rows(("memcpy",), ("30.0%", "called by parse"),
                           ("10.0%", "called by render")))
        screen.press("Down", "Right")
        screen.expect(rows(("called by parse",), ("called by serve",), ("30.0%", "called by main")))
        screen.press("C", "Down", "Down", "F5")
        screen.expect(rows(("render",), ("10.0%", "calls memcpy")), "F5 ?Callers",
                      without="called by")
        screen.press("s")
        screen.type("total\n")
        screen.expect(r"TOTAL▾.*\n.*100\.0%.*main")
        assert screen.quit() == 0


@SIZES
def test_each_view_shows_the_same_profile(shop, size):
    with terminal("view", shop, size=size) as screen:
        screen.expect("memcpy")
        screen.press("2")
        screen.expect("CALL TREE", rows(("40.0%", "db"), ("start",), ("main",), ("query",),
                                        ("25.0%", "sort")))
        screen.press("3")
        text = screen.expect(r"▏db 40\.0% +▏painter 30\.0% +▏web 30\.0%", "▏memcpy")
        boxes = next(line for line in text.splitlines() if "▏db" in line)
        assert boxes.index("▏painter") == size[0] * 4 // 10
        screen.press("4")
        screen.expect(rows(("60.0%", "100", "web", "2 threads"), ("30.0%",), ("30.0%",),
                           ("40.0%", "200", "db")), row("101", "painter"))
        screen.press("5")
        screen.expect(rows(("60.0%", "100.0%", "shop"), ("40.0%", "100.0%", "libc.so.6")))
        screen.press("6")
        screen.expect("THREAD", r"web +\d* +[▁-▇]{20,}$", r"db +\d* {20,}[▁-▇]{20,}$")
        screen.press("7")
        screen.expect(rows(("30.0%", "web", "1,500 samples"), ("#0", "memcpy", "at app.c:10"),
                           ("#1", "parse"), ("#2", "serve"), ("#3", "main")))
        screen.press("Tab", "Tab", "Enter")
        screen.expect("zoom: memcpy", rows(("Callers",), ("75.0%", "parse", "10"),
                                           ("25.0%", "render", "10"), ("No callees",)))
        screen.press("a")
        screen.expect(r"of memcpy, which is 40\.0%", row("100.0%", "10", "app.c"))
        screen.press("?")
        screen.expect("HELP", r"Up k +move up")
        screen.press("End")
        screen.expect(r"F10 q +quit")
        screen.press("q")
        screen.expect("of memcpy")
        assert screen.quit() == 0


def test_filters_apply_show_and_undo(shop):
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        for keys, label, top in [("pdb\n", "pid: 200 db", ("62.5%", "sort")),
                                 ("t101\n", "tid: 101 painter", ("66.7%", "render")),
                                 ("dlibc\n", "dso: libc.so.6", ("40.0%", "memcpy")),
                                 ("cPUT\n", "capture: PUT /", ("66.7%", "render")),
                                 ("\\^s.rt\n", "filter: ^s.rt", ("25.0%", "sort")),
                                 ("gx", "1 hidden", ("30.0%", "30.0%")),
                                 ("o", "own code", ("30.0%", "30.0%"))]:
            screen.type(keys)
            screen.expect(re.escape(label) + " ✕", r"FUNCTION.*\n" + row(*top))
            screen.press("Escape")
            screen.expect(row("40.0%", "memcpy"), row("25.0%", "sort"), without="✕")
        screen.type("\\nothing")
        screen.expect("No match")
        screen.press("Escape")
        screen.expect("memcpy", without="✕")
        screen.type("ycapture\n")
        screen.expect("CALL TREE", row("30.0%", "GET /"))


def test_search_and_selection_carry_between_views(shop):
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        screen.type("/emplace\n")
        screen.expect_detail(re.escape(LONG[:60]))
        screen.type("/^(parse|render)\nn")
        screen.expect_detail("parse")
        for key, heading in [("2", "CALL TREE"), ("7", "STACK"), ("1", "FUNCTION")]:
            screen.press(key)
            screen.expect(heading)
            screen.expect_detail("parse")
        screen.press("3", "Enter")
        screen.expect("zoom: parse", r"^▏memcpy 30\.0% *$", without="▏db")
        screen.press("2")
        screen.expect(r"CALL TREE.*\n" + rows(("100.0%", "parse"), ("memcpy",)))


def test_a_span_or_a_window_holds_for_every_view(shop):
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        screen.press("6")
        screen.expect("THREAD")
        screen.press("Right", "v", *["Right"] * 10, "Enter", "1")
        screen.expect(r"span: 0\.0-2\.\d s", row("66.7%", "memcpy"), without="sort")
        screen.press("Escape")
        screen.expect("sort", without="span")
        screen.press("[", "[")
        screen.expect("last 2 s", row("62.5%", "sort"), without="memcpy")
        screen.type("<<<<<<")
        screen.expect(row("66.7%", "memcpy"), without="sort")
        screen.press("b")
        screen.expect("ΔSELF")
        screen.type(">>>>>>")
        screen.expect(row("-66.7%", "memcpy"), row("+62.5%", "sort"))


def test_recursion_collapses(shop):
    with terminal("view", shop, "-p", 200) as screen:
        screen.expect("sort")
        screen.press("2")
        screen.expect(rows(("query",), ("sort",), ("sort",), ("62.5%", "62.5%", "sort")))
        screen.press("R")
        screen.expect("no recursion", rows(("query",), ("62.5%", "62.5%", "sort")))


def test_events_are_shown_side_by_side(shop):
    with terminal("view", shop) as screen:
        screen.expect("TOTAL.* faults")
        screen.press("Right")
        screen.expect(row("30.0%", "25.0%", "called by parse"))
        screen.type("efaults\n")
        screen.expect("TOTAL +cpu", row("75.0%", "10.0%", "called by render"))


def test_base_shows_what_grew(shop, tmp_path):
    base = shop_profile(parse_copies=10).save(tmp_path / "base.pb.gz")
    with terminal("view", shop, "--base", base) as screen:
        screen.expect(r"ΔSELF▾.*\n" + row("+15.0%", "memcpy"), row("-5.0%", "render"))


def test_save_writes_what_is_on_screen(shop):
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        screen.type("pdb\nwfolded\n\x15out\n")
        screen.expect("Saved out")
        assert screen.file("out") == folded(shop, "-p", "200", "-e", "cpu").out.strip()
        screen.type("wrecording\n\x15out\n")
        screen.expect("exists")
        screen.press("Enter")
        screen.expect("Saved out")
        assert stacktop("report", screen.folder / "out").summary["samples"] == 2000
        screen.type("wsvg\n\x15missing/out.svg\n")
        screen.expect("Not saved.*missing")


def save(screen, format):
    screen.type(f"w{format}\n\x15{format}\n")
    screen.expect(f"Saved {format}")
    return folded(screen.folder / format)


@pytest.mark.parametrize("format", ["recording", "folded"])
def test_a_save_keeps_a_zoom_into_a_root_or_a_box(shop, format):
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        screen.type("2/painter\n\n")
        screen.expect("zoom: painter")
        assert save(screen, format).weight() == 1500
    with terminal("view", shop) as screen:
        screen.click("Flame")
        screen.click("▏query")
        screen.click("▏query")
        screen.expect("zoom: query")
        assert save(screen, format).weight() == 2000


def test_a_filter_narrows_the_focus(shop):
    with terminal("view", shop, "--focus", "render") as screen:
        screen.expect("memcpy")
        screen.type("2\\memcpy\n")
        screen.expect("focus: render", "filter: memcpy", " 500 of 5,000 samples")
        assert save(screen, "folded").weight() == 500


def test_a_window_and_a_span_on_the_command_line_both_hold(shop):
    with terminal("view", shop, "--to", 4, "--window", 1) as screen:
        screen.expect(r"3\.0-4\.0 s", r"\b600 samples")


def test_a_comparison_omits_changes_that_the_baseline_has_no_data_for(shop, tmp_path):
    with terminal("view", shop, "--base", shop) as screen:
        screen.expect("ΔSELF")
        screen.press("4")
        screen.expect("PROCESS", without="Δ[A-Z]|OLD")
    stacktop("report", shop, "-e", "cpu", "--format", "pprof", "-o", tmp_path / "cpu")
    with terminal("view", shop, "-e", "faults", "--base", tmp_path / "cpu") as screen:
        screen.expect("the baseline has no event faults")


def test_what_a_pipes_writer_prints_does_not_stay_on_screen(shop):
    script = f"{{ cat {shop}; read go <go; yes noise | head -30 >/dev/tty; }} | {STACKTOP} view -"
    with terminal("-c", f"mkfifo go; {script}", program="sh") as screen:
        screen.expect("1 Funcs")
        (screen.folder / "go").write_text("\n")
        screen.expect("5,000 samples", "F10", r"\A.*stacktop", without="noise")


def test_mouse(shop):
    with terminal("view", shop) as screen:
        screen.click("render")
        screen.expect_detail("render")
        screen.mouse(10, 10, button=64)
        screen.expect_detail("memcpy")
        screen.click("Flame")
        screen.click("▏query")
        screen.click("▏query")
        screen.click("zoom: query")
        screen.expect("▏web", without="zoom")
        screen.click("Timeline")
        screen.expect("THREAD")
        screen.mouse(60, 5)
        screen.mouse(70, 5, button=32)
        screen.mouse(70, 5, final="m")
        screen.expect(r"span: 6\.\d-8\.\d s")
        screen.click("Quit")
        assert screen.ended() == 0
    with terminal("view", shop, "--no-mouse") as screen:
        screen.expect("memcpy")
        assert screen.flag("mouse_any_flag") == "0"


def test_old_mouse_reports_and_keypad_codes_are_not_taken_for_keys(shop):
    with terminal("view", shop, size=(120, 24)) as screen:
        lines = screen.expect("render").splitlines()
        place = "q" + chr(33 + next(y for y, line in enumerate(lines) if "render" in line))
        screen.type(f"\x1bOq\x1b[M {place}\x1b[M#{place}")
        screen.expect_detail("render")
        screen.type("\x1bOM")
        screen.expect("zoom: render", without="Resume")


def test_a_few_cut_stacks_are_not_rounded_to_zero(tmp_path):
    (tmp_path / "few").write_text("app;main;work 999\napp;[cut: copy ended];work 1\n")
    with terminal("view", tmp_path / "few") as screen:
        screen.expect("99% whole, <1% cut")


def test_plain_terminals(shop):
    with terminal("view", shop, env={"LC_ALL": "C", "NO_COLOR": "1"}) as screen:
        screen.expect("memcpy")
        screen.press("Right")
        assert screen.expect(r"\|-\+ called by parse").isascii()
        assert not re.search(r"\x1b\[(\d+;)*[34][0-8]\D", screen.text(colours=True))
    with terminal("view", shop, env={"TERM": "screen"}) as screen:
        screen.expect("memcpy")
        assert "\x1b[31m" in screen.text(colours=True) and "38;5" not in screen.text(colours=True)
    with terminal("view", shop, env={"TERM": "dumb"}) as screen:
        assert screen.ended() == 1 and "set TERM" in screen.errors


def test_wide_combining_and_control_characters_line_up(tmp_path):
    names = ["plain", "漢字" * 40, "e\u0301" * 9, "\x1b[2Jwipe\x07"]
    profile = Profile("samples/count")
    for name in names:
        profile.add([f"/bin/app!{name}"], 1)
    with terminal("view", profile.save(tmp_path / "odd.pb.gz")) as screen:
        text = screen.expect("plain", "漢字.?…", r"\?\[2Jwipe")
        starts = [line[:line.rindex("app")] for line in text.splitlines() if "25.0%" in line]
        widths = [sum(1 + (unicodedata.east_asian_width(c) == "W")
                      for c in start if not unicodedata.combining(c)) for start in starts]
        assert len(widths) == len(names) and len(set(widths)) == 1


def test_config(shop):
    with terminal("view", shop, config="# mine\nview = flame\r\nascii=yes\n") as screen:
        screen.expect(r"\|db 40\.0%")
    with terminal("view", shop, config="mouse = no\n\ntheem = dark\n") as screen:
        assert screen.ended() == 1
        assert re.search(r"stacktop/config: line 3: .*did you mean theme", screen.errors)


def test_a_damaged_file_says_so(tmp_path):
    (tmp_path / "junk").write_bytes(bytes(range(256)) * 4)
    with terminal("view", tmp_path / "junk") as screen:
        screen.expect("Failed", "junk")
        assert screen.quit() == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_random_keys_and_sizes(shop, seed):
    keys = [*"jkhlgG*ECiasnN1234567ptdceyoKxRI[]<>vrbB?mT/\\ ", *["\n", "\x7f", "l", "j"] * 5,
            "\t", "\x1b[5~", "\x1b[6~", "\x1b[1;5A", "é"]
    generator = random.Random(seed)
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        for _ in range(60):
            screen.resize(generator.choice([1, 20, 37, 80, 131, 250]),
                          generator.choice([1, 5, 9, 24, 70]))
            for _ in range(3):
                screen.type("".join(generator.choices(keys, k=6)))
            not_on_quit = generator.choice([1, 2, 3, 5, 6, 7, 12, 20])
            screen.mouse(generator.randrange(60), not_on_quit,
                         generator.choice([0, 0, 32, 64, 65]), generator.choice("MMm"))
        screen.resize(90, 24)
        screen.press("Escape")
        screen.expect("F1Help F2Event F3Search")
        screen.press("C-c")
        assert screen.ended() == 0, screen.errors
        assert "samples" in screen.errors and "Sanitizer" not in screen.errors


def test_smallest_screen_is_usable(shop):
    with terminal("view", shop) as screen:
        screen.expect("memcpy")
        screen.resize(20, 5)
        screen.expect(r"\A.*\n.*40\.0% .*memcpy\n.*sort\n.*render\n.*Help.*Quit")
        screen.resize(120, 30)
        screen.expect(r"F7 Annotate.*F10 Quit\s*\Z", row("memcpy", "libc.so.6"))
