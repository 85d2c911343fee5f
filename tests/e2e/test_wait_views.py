"""How waits are shown and filtered, on recordings known by construction."""
import json
import re

import pytest

from harness import folded, stacktop
from pprof_file import Profile, field, message
from script_file import KERNEL, MARK, USER, ScriptProfile
from terminal import terminal

MS = 10**6
CPU_TIME, WAIT_TIME = 1, 2
START = "c:clone3;c:start_thread"
SYSCALL = "k:do_syscall_64;k:do_futex;k:schedule"
LOCK = "c:pthread_mutex_lock;c:__lll_lock_wait"
UNLOCK = "c:pthread_mutex_unlock;c:__lll_lock_wake;k:futex_wake;k:try_to_wake_up"
PARKED = f"{START};pool;c:pthread_cond_wait;c:libc.so.6+0x85f16;{SYSCALL}"


def frame(text):
    """c:NAME is in the C library, k:NAME in the kernel, and [NAME] is a mark."""
    if text.startswith("["):
        return (MARK, "", text, 0)
    kind, path = {"c:": (USER, "/lib/libc.so.6"), "k:": (KERNEL, "[kernel]")}.get(
        text[:2], (USER, "/opt/app"))
    return (kind, path, re.sub("^[ck]:", "", text), 0)


class Recording(ScriptProfile):
    """Two seconds of the events, which are given as (name, unit)."""

    def __init__(self, *events):
        Profile.__init__(self, "samples/count", *(f"{name}/nanoseconds" for name, _ in events))
        self.events = [name for name, _ in events]
        for name, unit in events:
            self.head += field(101, message(self.string(name), unit))
        self.head += field(102, message(2000 * MS))

    def label(self, key, value):
        if key in ("duration", "wait_length", "call_duration"):
            return field(3, message(self.string(key), 0, value, self.string("nanoseconds")))
        return super().label(key, value)

    def put(self, tid, stack, weight, samples=1, event=None, state="blocked", **labels):
        event = event or self.events[0]
        labels = {f"field:{key}" if key in ("state", "reason", "lock", "waker") else key: value
                  for key, value in {"state": state, **labels}.items() if value}
        values = [int(weight * MS) * (name == event) for name in self.events]
        return self.add(list(map(frame, stack.split(";"))), samples, *values, **{
            "event": event, "pid": 1000, "tid": tid, "comm": f"t{tid}", "stack": "whole", **labels})

    def always(self, tid, stack, each=100, **labels):
        for time in range(0, 2000, 100):
            self.put(tid, stack, each, time=time, **labels)
        return self


def text(*arguments):
    return stacktop("report", *arguments).out


def selves(*arguments):
    """The text report's rows that have a self weight: the rest of each, by its name."""
    rows = re.findall(r"^ +(\d+\.\d)% +\d+\.\d%(?: +(?:-|[\d.]+ m?s)){0,2}  (\S+) *(.*)",
                      text(*arguments), re.M)
    return {name: " ".join(rest.split()) for share, name, rest in rows if float(share)}


def threads(*arguments):
    report = json.loads(text(*arguments, "--format", "json"))
    return {row["tid"] for row in report["threads"]}


@pytest.fixture(scope="module")
def contended(tmp_path_factory):
    """Two threads queue behind a third, beside six idle ones."""
    profile = Recording(("off-cpu", WAIT_TIME), ("cpu", CPU_TIME))
    waiter = f"{START};serve;lookup;{LOCK}"
    labels = {"reason": "lock", "lock": "table_lock"}
    for tid in 1, 2:
        for each, value in (50, 7), (40, 8):
            profile.always(tid, f"{waiter};[woken by t3];[capture: UPDATE t SET a = {value}];"
                           f"{START};refresh;{UNLOCK}", each, waker="t3-3", **labels)
        profile.always(tid, f"{waiter};[woken by t9];{START};serve;lookup;{UNLOCK}", 10,
                       waker="t9-9", **labels)
    profile.always(3, f"{START};refresh;c:usleep;c:clock_nanosleep;[woken by timer]", 90,
                   reason="sleep", waker="timer")
    profile.always(3, f"{START};refresh", 10, event="cpu", state=None)
    for tid in range(10, 16):
        profile.always(tid, PARKED, reason="condition")
    return profile.save(tmp_path_factory.mktemp("waits") / "contended.pb.gz")


def test_a_wait_is_the_call_that_blocked(tmp_path):
    profile = Recording(("off-cpu", WAIT_TIME))
    profile.put(1, f"main;get;{LOCK};{SYSCALL}", 30, reason="lock", lock="a")
    profile.put(1, f"main;put;{LOCK}", 10, reason="lock", lock="b")
    profile.put(2, PARKED, 10, reason="condition", lock="0x1000")
    profile.put(3, f"{START};c:pause;{SYSCALL}", 10, reason="sleep")
    profile.put(4, "main;c:fread;c:memcpy;k:asm_exc_page_fault;k:schedule", 10, reason="page fault")
    profile.put(5, "k:kthread;k:worker_thread;k:schedule_timeout;k:schedule", 10, reason="other")
    profile.put(6, "main;spin;k:irqentry_exit;k:schedule;[preempted]", 10, state="preempted",
                reason="preempted")
    profile.put(7, f"main;sem_wait;__futex_abstimed_wait_common;{SYSCALL}", 10, reason="condition")
    path = profile.save(tmp_path / "p.pb.gz")
    assert selves(path) == {
        "pthread_mutex_lock": "mixed: 75% lock a libc.so.6", "pause": "sleep libc.so.6",
        "pthread_cond_wait": "condition libc.so.6", "memcpy": "page fault libc.so.6",
        "worker_thread": "other [kernel]", "[preempted]": "preempted", "sem_wait": "condition app"}
    assert re.search(r"called by put +lock b ", text(path))
    assert re.search(r"\[preempted\].*\n.* called by spin ", text(path))
    assert set(selves(path, "--wait-frames")) == {"schedule", "__lll_lock_wait", "[preempted]"}
    assert set(selves(path, "--focus", "exc_page_fault")) == {"schedule"}
    assert set(selves(path, "--focus", "^get$")) == {"pthread_mutex_lock"}
    assert "__lll_lock_wait;do_syscall_64_[k];do_futex_[k];schedule_[k] " in folded(path).out


def test_wall_has_columns_for_running_and_waiting(tmp_path):
    profile = Recording(("wall", WAIT_TIME)).put(1, "main;work", 300, state="running")
    profile.put(1, f"main;work;c:read;{SYSCALL}", 500, reason="disk")
    path = profile.put(1, "[lost]", 200, state="lost").save(tmp_path / "p.pb.gz")
    row = r"30\.0% +80\.0% +300 ms +500 ms .*work"
    assert re.search(rf"RUNNING +WAITING +FUNCTION(.*\n)+ +{row}", text(path))
    assert re.search(r"20\.0% +- +- +\[lost\]", text(path))
    rows = json.loads(text(path, "--format", "json"))["functions"]
    assert [row["total"] for row in rows if row["name"] == "work"] == [[800 * MS]]
    with terminal("view", path) as screen:
        screen.expect("RUNNING +WAITING", row, "read +disk")


@pytest.mark.parametrize("labels", [{}, {"state": "RUNNABLE"}])
def test_wall_without_states_has_no_such_columns(tmp_path, labels):
    path = Profile("wall/nanoseconds").add(["app!a"], 5 * MS, **labels).save(tmp_path / "foreign")
    assert "RUNNING" not in text(path)


def test_only_merely_idle_threads_are_dropped(tmp_path):
    profile = Recording(("off-cpu", WAIT_TIME))
    for tid in 1, 2, 3, 4:
        profile.always(tid, PARKED, reason="condition")
    profile.put(2, LOCK, 3, reason="lock")
    profile.put(3, LOCK, 60, reason="lock")
    profile.put(4, "c:read", 60, reason="disk")
    profile.always(5, "c:poll", 80, reason="poll")
    profile.always(6, "c:accept", reason="network")
    profile.put(6, "c:accept", 1, time=1900, reason="network", duration=2000 * MS, continued=1)
    profile.always(7, "c:recv", reason="network", duration=100 * MS)
    profile.always(8, "c:poll", 50, reason="poll").always(8, "[preempted]", 50, state="preempted")
    profile.always(1000, "c:epoll_wait", reason="poll", capture="UPDATE t")
    path = profile.save(tmp_path / "p.pb.gz")
    kept = {3, 4, 5, 7, 8, 1000}
    assert threads(path, "--no-idle") == kept
    assert "3 idle threads left out" in text(path, "--no-idle")
    assert re.search(r"3 idle threads: 3\d\.\d% of the time; --no-idle", text(path))
    text(path, "--no-idle", "--format", "recording", "-o", tmp_path / "less.pb.gz")
    assert threads(tmp_path / "less.pb.gz") == kept


def test_ignore_drops_stacks_in_every_format(contended, tmp_path):
    assert threads(contended, "--ignore", "cond_wait") == {1, 2, 3}
    text(contended, "--ignore", "cond_wait", "--format", "recording", "-o", tmp_path / "p.pb.gz")
    assert threads(tmp_path / "p.pb.gz") == {1, 2, 3}

    # A waker's frames count only where they are shown.
    assert set(selves(contended, "-e", "off-cpu", "--ignore", "refresh|pool")) == {
        "pthread_mutex_lock"}
    assert "[woken by t3]" not in folded(contended, "--ignore", "refresh").out


def test_wakers_are_shown_only_on_request(contended):
    assert "woken by" not in text(contended) + text(contended, "--format", "stacks")
    assert "__lll_lock_wait;[woken by t3];" in folded(contended).out
    report = text(contended, "-e", "off-cpu", "--wakers", "--no-idle", "--mask-literals")
    assert re.search(r"4\.00 s .* pthread_mutex_lock in lookup \(lock table_lock\)\n"
                     r" +3\.60 s .* woken by t3-3 in refresh\n +\[capture: UPDATE t SET a = \?\]\n"
                     r".* pthread_mutex_unlock .*\n.* called by refresh ", report), report
    assert re.search(r"400 ms .* woken by t9-9 in lookup\n", report)
    assert set(selves(contended, "-e", "off-cpu", "--wakers")) == {
        "pthread_mutex_lock", "pthread_cond_wait", "usleep"}
    stacks = text(contended, "--wakers", "--format", "stacks", "--collapse-recursion",
                  "--mask-literals")
    assert "[capture: UPDATE t SET a = ?]" in stacks and "a = 7" not in stacks
    assert re.search("pthread_mutex_unlock refresh start_thread clone3 .capture: .woken "
                     "pthread_mutex_lock lookup", " ".join(re.findall(r"#\d+ +(\S+)", stacks)))


def test_longer_than_keeps_whole_slow_waits(tmp_path):
    profile = Recording(("off-cpu", WAIT_TIME)).put(1, "short", 90, 30, duration=3 * MS)
    profile.put(1, "exact", 200, 2, duration=100 * MS).put(1, "endless", 100)
    profile.put(2, "long", 200).put(2, "long", 50, duration=250 * MS, continued=1)
    profile.put(3, "split;[woken by a]", 120, wait_length=150 * MS)
    profile.put(3, "split;[woken by b]", 30, wait_length=150 * MS, duration=150 * MS, continued=1)
    path = profile.save(tmp_path / "p.pb.gz")
    expected = ["t1;exact 200000", "t2;long 250000", "t3;split;[woken by a] 120000",
                "t3;split;[woken by b] 30000"]
    assert folded(path, "--longer-than", "100ms").out.splitlines() == expected
    text(path, "--longer-than", "0.1s", "--format", "recording", "-o", tmp_path / "slow.pb.gz")
    assert folded(tmp_path / "slow.pb.gz").out.splitlines() == expected
    with terminal("view", path) as screen:
        screen.expect("endless")
        screen.press("L", *"200", "Enter")
        screen.expect("write it as")
        screen.press("m", "s", "Enter")
        screen.expect("longer than 200 ms", r"100\.0% +100\.0%.* long", without="exact")


def test_longer_than_keeps_what_is_inside_slow_calls(tmp_path):
    profile = Recording(("wall", WAIT_TIME), ("around:handle", WAIT_TIME))
    profile.put(1, "handle;slow", 5, duration=5 * MS, call_duration=200 * MS)
    profile.put(1, "handle;quick", 5, duration=5 * MS, call_duration=6 * MS)
    profile.put(1, "outside", 300, duration=300 * MS)
    for length in 200, 6:
        profile.put(1, "handle", length, event="around:handle", state=None, duration=length * MS)
    slow = profile.save(tmp_path / "p.pb.gz"), "--longer-than", "100ms"
    assert folded(*slow, "-e", "wall").out == "t1;handle;slow 5000\n"
    assert folded(*slow, "-e", "around:handle").out == "t1;handle 200000\n"


def test_flags_with_nothing_to_apply_to_are_explained(tmp_path):
    old = Recording(("off-cpu", WAIT_TIME)).put(1, LOCK, 5).save(tmp_path / "old.pb.gz")
    cpu = Recording(("cpu", CPU_TIME)).put(1, "main", 5, state=None).save(tmp_path / "cpu.pb.gz")
    for arguments, words in [
            ((old, "--longer-than", "1ms"), "no durations"), ((old, "--no-idle"), "not say why"),
            ((cpu, "--longer-than", "1ms"), "needs a file recorded with"),
            (("--longer-than", "1ms", "--", "true"), "needs -e off-cpu"),
            (("--mask-literals", "--", "true"), "needs --capture"),
            *(((old, "--longer-than", bad), "is not a duration")
              for bad in ("100", "0ms", "-1s", "1e9h", "ms", "1..5s", "9" * 30 + "s"))]:
        assert words in stacktop("report", *arguments, status=2).err
    assert "the file has no wakers" in stacktop("report", old, "--wakers").err


def test_the_screen_explains_filters_that_the_file_cannot_serve(tmp_path):
    old = Recording(("off-cpu", WAIT_TIME)).put(1, LOCK, 5).save(tmp_path / "old.pb.gz")
    for flag, words in ("--longer-than=1ms", "has no durations"), ("--no-idle", "not say why"):
        with terminal("view", old, flag) as screen:
            assert screen.ended() == 2
            assert words in screen.errors
    with terminal("view", old) as screen:
        screen.expect("pthread_mutex_lock")
        screen.press("z")
        screen.expect("none is dropped as idle")


def test_wakers_alone_give_the_filters_their_waits():
    """--mask-literals is checked last, so its refusal shows that the others passed."""
    assert "needs --capture" in stacktop("report", "--wakers", "--no-idle", "--longer-than", "1ms",
                                         "--mask-literals", "--", "true", status=2).err
    assert "needs -e off-cpu" in stacktop("report", "--no-idle", "--", "true", status=2).err


def test_parked_goroutines_are_said_to_be_missing(contended, tmp_path):
    profile = Recording(("off-cpu", WAIT_TIME)).put(1, "runtime.mcall;runtime.futex.abi0", 5)
    path = profile.save(tmp_path / "go.pb.gz")
    assert "Parked goroutines are not seen" in text(path)
    assert "goroutines" not in text(contended)
    with terminal("view", path) as screen:
        screen.expect("Parked goroutines are not seen")


def test_captured_statements_are_grouped_without_their_values(tmp_path):
    profile = Recording(("cpu", CPU_TIME))
    for value in 1, 22:
        profile.put(1, "run", 10, state=None, capture=f"SELECT f({value}, 'x')")
    path = profile.put(1, "end", 5, state=None, capture="COMMIT").save(tmp_path / "p.pb.gz")
    assert "SELECT f(?);run 2\n" in folded(path, "--by", "capture", "--mask-literals").out
    text(path, "--mask-literals", "--format", "recording", "-o", tmp_path / "masked.pb.gz")
    assert "SELECT f(?);run 2\n" in folded(tmp_path / "masked.pb.gz", "--by", "capture").out
    with terminal("view", path, "--by", "capture") as screen:
        screen.expect(" end ")

        # The picker lists the last snapshot's texts, and the tree shows when those are masked.
        screen.press("2", "M")
        screen.expect("masked", r"SELECT f\(\?\)")
        screen.press("1")
        screen.expect(" end ", without="SELECT")
        screen.press("c")
        screen.expect(r"SELECT f\(\?\)")
        screen.press(*"SELECT", "Enter")
        screen.expect(r"2 of 3 samples", without=" end ")


def test_the_screen_leads_to_the_holder(contended):
    with terminal("view", contended, "-e", "cpu") as screen:
        screen.expect("mostly not on a CPU. O shows")
        screen.press("O")
        screen.expect("67% of this is 6 idle threads. z drops", "pthread_cond_wait +condition")
        screen.press("z")
        screen.expect("6 idle dropped", "pthread_mutex_lock +lock table_lock", without="cond_wait")
        screen.press("W")
        screen.expect(r"woken by t3-3 in refresh\n.*\[capture: UPDATE t SET a = 7\]\n"
                      r".* pthread_mutex_unlock\n.* called by refresh$")
        screen.press("b")
        screen.expect("ΔSELF", r"^ +\d+\.\d% +├─. woken by t3-3")
        screen.press("B")
        screen.expect("woken by t3-3", without="ΔSELF")
        screen.press("Home", "Down", "Enter")
        screen.expect("tid: 3", r"100\.0% +100\.0%.* usleep +sleep")
        screen.press("Escape")
        screen.expect("woken by t3-3")
        screen.press("W")
        screen.expect("called by lookup", without="woken by")
        screen.press("X")
        screen.expect("1 ignored", r"100\.0% +100\.0%.* usleep")
        screen.press("Escape")
        screen.expect("pthread_mutex_lock", without="ignored")
        screen.press("y", *"lock", "Enter")
        screen.expect("lock=table_lock")
        assert screen.quit() == 0
