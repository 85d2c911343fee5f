"""python_target.py [FILE]: runs the file, then answers each expression that it reads, in JSON."""
import ctypes
import json
import os
import sys

PR_SET_PTRACER, ANYONE = 0x59616d61, -1


def serve(names):
    """Starts with the arguments for tests/bench/python_objects.c."""
    # Under Yama the reader would otherwise have to be our parent.
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(ANYONE), 0, 0, 0)
    runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
    print(json.dumps([os.getpid(), sys.version_info.minor, runtime, id(type(serve.__code__))]),
          flush=True)
    for line in sys.stdin:
        print(json.dumps(eval(line, names), default=repr), flush=True)
    os._exit(0)


def main():
    names = {"__name__": "target", "serve": serve}
    for path in sys.argv[1:]:
        with open(path, encoding="utf-8") as file:
            exec(compile(file.read(), path, "exec"), names)
    serve(names)


main()
