"""turns.py LIBRARY SECONDS [IDLE_THREADS [DEPTH]]: two chains that take turns every 100 us.

Each ends in its own C function, so a sample in that function shows which chain is right. It prints
"ready", starts at a line or the end of its input, and after SECONDS of CPU time prints
the turns that it took in a second.
"""
import ctypes
import sys
import threading
import time

TURN = 100e-6
native = ctypes.CDLL(sys.argv[1])


class Left:
    def outer(self, rounds):
        self.inner(rounds)

    def inner(self, rounds):
        native.spin_left(rounds)


def right_outer(rounds):
    def right_inner():
        native.spin_right(rounds)
    right_inner()


def rounds_per_turn():
    def timed():
        start = time.perf_counter()
        native.spin_left(100_000)
        return time.perf_counter() - start
    return int(100_000 * TURN / min(timed() for _ in range(20)))


def take_turns(seconds, rounds):
    left, turns, start, end = Left(), 0, time.monotonic(), time.thread_time() + seconds
    while time.thread_time() < end:
        left.outer(rounds)
        right_outer(rounds)
        turns += 2
    return turns / (time.monotonic() - start)


def descend(depth, seconds, rounds):
    return descend(depth - 1, seconds, rounds) if depth else take_turns(seconds, rounds)


def main(seconds, idle_threads=0, depth=0):
    for _ in range(int(idle_threads)):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    rounds = rounds_per_turn()
    print("ready", flush=True)
    sys.stdin.readline()
    print(round(descend(int(depth), seconds, rounds)), flush=True)


main(*map(float, sys.argv[2:]))
