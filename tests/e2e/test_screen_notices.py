"""Notices on the screen, and on standard error once it has closed."""
from terminal import terminal


def save_as(screen, path):
    screen.press("w")
    screen.expect("Save what is on screen")
    screen.press("Enter", "C-u")
    screen.type(str(path))
    screen.press("Enter")


def test_errors_are_listed_with_their_time_and_printed_after_the_screen(tmp_path):
    (tmp_path / "stacks").write_text("main;work 5\n")
    with terminal("view", tmp_path / "stacks", size=(200, 24)) as screen:
        screen.expect("work")
        save_as(screen, tmp_path / "missing/file")
        screen.expect("Not saved: ")
        save_as(screen, tmp_path / "file")
        screen.expect("Saved ")
        screen.press("m")
        screen.expect(r"^ +\d+\.\d s ! Not saved: ", r"^ +\d+\.\d s · Saved ")
        screen.press("m")
        assert screen.quit() == 0
        assert screen.errors.count("stacktop: Not saved: ") == 1
        assert "stacktop: Saved" not in screen.errors


def test_the_count_of_notices_that_were_on_screen_is_not_printed_after_it(tmp_path):
    (tmp_path / "stacks").write_text("main;work 5\n")
    with terminal("view", tmp_path / "stacks", size=(200, 24)) as screen:
        screen.expect("work")
        for number in range(10):
            save_as(screen, tmp_path / f"file{number}")
            screen.expect(f"Saved .*file{number}")
        screen.press("m")
        screen.expect("2 more like this")
        screen.press("m")
        assert screen.quit() == 0
        assert "more like this" not in screen.errors
