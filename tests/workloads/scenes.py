"""scenes.py LIBRARY SCENE: Python whose stacks are known by construction.

LIBRARY is native_calls.c. It prints "ready", and starts at a line or the end of its input. Tests
find a line by its comment.
"""
import asyncio
import ctypes
import gc
import mmap
import os
import sys
import threading
import time

native = ctypes.CDLL(sys.argv[1])
MICROSECONDS = 100


def repeat(function, seconds=0.25):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        function()


def left():
    native.spin_left(MICROSECONDS)  # left


def right():
    native.spin_right(MICROSECONDS)


def through_c():
    callback = ctypes.CFUNCTYPE(None)(left)
    repeat(lambda: native.call_back(callback))


def produce():
    while True:
        yield left()


def delegate():
    yield from produce()


def resume_first(generator):
    next(generator)


def generators():
    """The generator is made in one function, and resumed in another."""
    generator = delegate()
    repeat(lambda: resume_first(generator))


async def handle():
    right()
    await asyncio.sleep(0)


async def serve():
    end = time.thread_time() + 0.25
    while time.thread_time() < end:
        await handle()


def coroutines():
    asyncio.run(serve())


def run_fresh(side, number):
    names = {"native": native}
    source = f"def {side:_<6}{number:06}(): native.spin_{side}({MICROSECONDS})"
    exec(compile(source, side[0], "exec"), names)
    names.pop(f"{side:_<6}{number:06}")()


def replaced():
    """Each function is freed at once, and the next has the same sizes, so its addresses too."""
    numbers = iter(range(10**6))
    repeat(lambda: (run_fresh("left", next(numbers)), run_fresh("right", next(numbers))), 0.5)


class Größe:
    def __init__(self):
        self.計算()

    def 計算(self):
        left()


def constructors():
    repeat(lambda: Größe())


def forks():
    for work in left, right:
        if not os.fork():
            repeat(work)
            os._exit(0)
        os.wait()


def in_threads(*targets):
    threads = [threading.Thread(target=target, name=f"a worker called {target.__name__}")
               for target in targets]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def west():
    repeat(left)


def east():
    repeat(right)


def threads():
    in_threads(west, east)


def compute():
    for _ in range(20_000):  # loop
        pass


def busy():
    repeat(compute, 60)


def contend():
    repeat(compute, 0.15)


def gil():
    in_threads(contend, contend)


def collect_garbage():
    gc.collect()


def garbage():
    kept = [[] for _ in range(100_000)]
    repeat(collect_garbage, 0.15)
    repeat(compute, 0.1)
    return kept


def nap():
    time.sleep(0.02)


def touch():
    with mmap.mmap(-1, 50 * mmap.PAGESIZE) as memory:
        for page in range(50):
            memory[page * mmap.PAGESIZE] = 1


def ask():
    os.getppid()


def events():
    for _ in range(10):
        nap()
        touch()
        ask()


def dive(depth):
    return dive(depth - 1) if depth else repeat(left)


def subinterpreter():
    """The thread has frames in the main interpreter before and while it runs the other."""
    import _testcapi
    repeat(compute, 0.05)
    _testcapi.run_in_subinterp("import time\n"
                               "def guilty(end=time.thread_time() + 0.2):\n"
                               "    while time.thread_time() < end: sum(range(1000))\n"
                               "guilty()")


def too_deep():
    sys.setrecursionlimit(4000)
    dive(3000)


print("ready", flush=True)
sys.stdin.readline()
globals()[sys.argv[2]]()
os._exit(0)
