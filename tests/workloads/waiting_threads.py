"""Threads that wait for known reasons, each named after its reason. It ends after argv[1] s."""
import queue
import sys
import threading
import time

ledger_lock = threading.Lock()


def for_lock():
    ledger_lock.acquire()


def for_queue():
    queue.Queue().get()


def for_sleep():
    time.sleep(1000)


def for_thread():
    sleeper.join()


def compute():
    while True:
        pass


def start(name, target):
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


ledger_lock.acquire()
sleeper = start("sleep", for_sleep)
start("lock", for_lock)
start("condition", for_queue)
start("child", for_thread)
start("GIL", compute)
start("GIL", compute)
print("ready", flush=True)
time.sleep(float(sys.argv[1]))
