"""turns.py LIBRARY SECONDS [IDLE_THREADS [DEPTH]]: two chains that take turns every 100 us.

LIBRARY is native_calls.c. Each chain ends in its own C function, so a sample in that function shows
which is right. It prints "ready", and starts at a line or the end of its input. After SECONDS of
CPU time it prints the percentage of its time that it lost to pauses.
"""
import ctypes
import sys
import threading
import time

TURN = 100
native = ctypes.CDLL(sys.argv[1])


class Left:
    def outer(self):
        self.inner()

    def inner(self):
        native.spin_left(TURN)


def right_outer():
    def right_inner():
        native.spin_right(TURN)
    right_inner()


def take_turns(seconds):
    left, end = Left(), time.thread_time() + seconds
    while time.thread_time() < end:
        left.outer()
        right_outer()


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else take_turns(seconds)


def main(seconds, idle_threads=0, depth=0):
    for _ in range(int(idle_threads)):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.readline()
    descend(int(depth), seconds)
    print("lost", native.paused_per_million() / 10_000, flush=True)


main(*map(float, sys.argv[2:]))
