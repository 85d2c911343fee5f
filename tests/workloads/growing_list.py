"""Keeps 20 KiB in a list for each MiB that it frees again, from a line on its input."""
import mmap
import signal

ROUNDS = 1000
kept = []


def churn():
    with mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE) as block:
        block[::4096] = bytes(256)


def keep():
    for _ in range(20 * 1024 // 8):
        kept.append(None)


print("ready", flush=True)
input()
for _ in range(ROUNDS):
    churn()
    keep()
print("done", flush=True)
signal.pause()
