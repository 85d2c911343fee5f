"""`make run` names the first keys, and each leads to something in the demo."""
import pytest
from harness import ROOT, STACKTOP, workload
from terminal import terminal


@pytest.mark.parametrize("size", [(80, 24), (120, 40)], ids=["80x24", "120x40"])
def test_the_first_keys_show_callers_a_hot_line_and_a_lock(size):
    with terminal(STACKTOP, workload("demo.c", "-g"), program=ROOT / ".make/run-demo", size=size,
                  config="refresh = 0.1\n") as screen:
        screen.expect(r"^ Press \* for callers +a for hot lines +O for waits .* q to quit$")
        screen.expect(r"SELF.*\n *[5-9]\d\.\d% .* find_word ", r" (\d{3}|[\d,]{5,}) samples")
        screen.press("*")
        screen.expect(r"called by match_terms .*\n.* called by answer_query ")
        screen.press("a")
        screen.expect(r"^ +(9\d|100)\.\d% .* for \(; entry < end", r"^ Press Esc to go back")
        screen.click("Esc to go back")
        screen.click("O for waits")
        screen.expect(r"SELF.*\n.* \w*pthread_mutex_lock +lock index_lock", r"O for CPU time")
        assert screen.quit() == 0
