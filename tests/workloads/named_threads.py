"""For python_target.py: starts threads, whose attributes are kept in each way that CPython has."""
import _thread
import itertools
import os
import queue
import sys
import threading
import time

threading.stack_size(256 * 1024)
forever = threading.Event()
turns = queue.Queue()
kept = []


class Slotted(threading.Thread):
    __slots__ = ("first", "second")


class Reordered(threading.Thread):
    def __init__(self, **options):
        self.decoy = "not the name"
        super().__init__(**options)


class OnDict(dict, threading.Thread):
    __hash__ = object.__hash__
    __init__ = threading.Thread.__init__


def start(name=None, kind=threading.Thread, target=forever.wait):
    thread = kind(name=name, target=target)
    thread.start()
    return thread


def start_every_kind():
    threads = [start(name) for name in [None, "plain", "café", "名前", "🐍", "long" * 100]]
    threads += [start(kind.__name__, kind) for kind in [Slotted, Reordered, OnDict]]
    threads += (changed := [start("to be changed") for _ in range(5)])
    with_dict, crowded, replaced, set_again, odd_key = changed
    vars(with_dict)
    for i in range(300):
        setattr(crowded, f"extra{i}", "not the name")
    replaced.__dict__ = dict(reversed(list(vars(replaced).items())))
    del set_again._name
    vars(odd_key)[1] = "not the name"
    for i, thread in enumerate(changed):
        thread.name = f"changed {i}"
    return [(thread.ident, thread.name) for thread in threads]


def start_many(count):
    """Every other one ends, and leaves a deleted entry. Returns those too, with no name."""
    end = threading.Event()
    pairs = [(start(target=end.wait), start(f"worker {i}")) for i in range(count)]
    end.set()
    for ended, _ in pairs:
        ended.join()
    return [row for ended, kept in pairs for row in [(ended.ident, ""), (kept.ident, kept.name)]]


def start_foreign():
    idents = queue.Queue()
    _thread.start_new_thread(lambda: (idents.put(threading.current_thread().ident),
                                      forever.wait()), ())
    return idents.get()


def start_in_subinterpreter(name):
    if sys.version_info >= (3, 13):
        import _interpreters as interpreters
        other = interpreters.create("legacy")
    else:
        import _xxsubinterpreters as interpreters
        other = interpreters.create(**({"isolated": False} if sys.version_info >= (3, 9) else {}))
    reading, writing = os.pipe()
    kept.append(other)
    interpreters.run_string(other, f"""if True:
        import os, threading, time
        thread = threading.Thread(name={name!r}, target=time.sleep, args=[999])
        thread.start()
        os.write({writing}, b"%d" % thread.ident)""")
    return int(os.read(reading, 100))


def start_renaming():
    """Its names start with "right", and other strings of that size are made in between."""
    def rename():
        for i in itertools.count():
            threading.current_thread().name = f"right {i:09}"
            [f"wrong {i + j:09}" for j in range(i % 50)]
            if i % 100 == 0:
                time.sleep(0.0001)
    return start("right", target=rename).ident


def fork_in_thread(serve):
    """The child takes over standard input and output, with the forking thread as its main one."""
    def fork():
        if os.fork() == 0:
            serve(globals())
    start("forker", target=fork)
    forever.wait()
