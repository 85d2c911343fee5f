"""Keeps 20 KiB in a list for each MiB that it frees again: growing_list.py ROUNDS"""
import mmap
import signal
import sys

kept = []


def churn():
    with mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE) as block:
        block[::4096] = bytes(256)


def keep():
    for _ in range(20 * 1024 // 8):
        kept.append(None)


print("ready", flush=True)
input()
for _ in range(int(sys.argv[1])):
    churn()
    keep()
print("done", flush=True)
signal.pause()
