"""Python threads whose stacks are known, for stacktop dump."""
import threading
import time

lock = threading.Lock()
started = threading.Semaphore(0)


def want():
    started.release()
    lock.acquire()  # wants the lock


def crunch():
    started.release()
    while True:
        pass


lock.acquire()
for function, name in [(want, "a long name for a waiter")] * 2 + [(crunch, "cruncher")]:
    threading.Thread(target=function, name=name).start()
    started.acquire()
time.sleep(0.05)
print("ready", flush=True)
time.sleep(1000)
