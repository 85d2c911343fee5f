"""For python_target.py: takes the native stack from within each kind of garbage collection."""
import ctypes
import gc

stacks = []


class Garbage:
    def __del__(self):
        addresses = (ctypes.c_void_p * 200)()
        stacks.append(addresses[:ctypes.CDLL(None).backtrace(addresses, len(addresses))])


def locate(function):
    """The file that defines it, and its address."""
    address = ctypes.cast(ctypes.pythonapi[function], ctypes.c_void_p).value
    with open("/proc/self/maps") as maps:
        for fields in (line.rstrip().split(None, 5) for line in maps):
            if address in range(*(int(bound, 16) for bound in fields[0].split("-"))):
                return fields[5], address


def make_cycle():
    garbage = Garbage()
    garbage.itself = garbage


def automatically():
    make_cycle()
    kept = []
    while not stacks:
        kept.append([])


def by_call():
    make_cycle()
    gc.collect()


def by_c_api():
    make_cycle()
    ctypes.pythonapi.PyGC_Collect()


def by_reference_count():
    Garbage()


def stack_when_freed(cause):
    gc.collect()
    cause()
    return stacks.pop()
