"""For python_target.py: functions in each place that Python programs keep them."""
import abc
import collections
import contextlib
import dis
import functools
import gc
import importlib.util
import inspect
import sys

# Rows of: the name that 3.11 gives, and the address of the globals, the code's address and name.
rows, kept = [], []


def row(name, code, names):
    kept.append(code)
    return [name, id(names), id(code), code.co_name]


def expect(name):
    def note(function):
        rows.append(row(name, function.__code__, function.__globals__))
        return function
    return note


def expect_caller(name):
    rows.append(row(name, sys._getframe(1).f_code, globals()))


def wrapping(function):
    @functools.wraps(function)
    @expect("wrapping.<locals>.wrapper")
    def wrapper():
        return function()
    return wrapper


def hiding(function):
    return lambda: function()


class Command:
    def __init__(self, callback):
        self.callback = callback


class Outer(abc.ABC):
    expect_caller("Outer")

    @expect("Outer.run")
    def run(self): pass

    @staticmethod
    @expect("Outer.static")
    def static(): pass

    @classmethod
    @wrapping
    @expect("Outer.of_class")
    def of_class(cls): pass

    @property
    @expect("Outer.value")
    def value(self): pass

    @value.setter
    @expect("Outer.value")
    def value(self, value): pass

    @value.deleter
    @expect("Outer.value")
    def value(self): pass

    @functools.cached_property
    @expect("Outer.cached")
    def cached(self): pass

    @functools.lru_cache
    @expect("Outer.remembered")
    def remembered(self): pass

    @contextlib.contextmanager
    @expect("Outer.managed")
    def managed(self): yield

    @hiding
    @expect("Outer.hidden")
    async def hidden(self): pass

    @Command
    @expect("Outer.command")
    def command(self): pass

    class Größe:
        @expect("Outer.Größe.run")
        def run(self): pass


class Alias:
    borrowed = Outer.run


class Registered:
    @expect("Registered.handle")
    def handle(self): pass


handlers = {"key": Registered().handle}
del Registered


@expect("outer")
def outer():
    global declared

    @expect("declared")
    def declared(): pass

    class Local:
        expect_caller("outer.<locals>.Local")

        @expect("outer.<locals>.Local.run")
        def run(self): pass

    expect("outer.<locals>.<lambda>")(lambda: 1)
    expect("outer.<locals>.<lambda>")(lambda: 2)
    [expect("outer.<locals>.<listcomp>.<lambda>")(lambda: 3) for _ in "x"]


outer()
expect_caller("<module>")
exec("def long():\n" + "".join(f" x = {i}.5\n" for i in range(300))
     + " expect('long.<locals>.<lambda>')(lambda: 0)\nlong()")


class Misleading:
    """Each function here has a __qualname__ that is not its code's."""
    @functools.wraps(Outer.run)
    def run(self): pass

    def renamed(self): pass
    renamed.__qualname__ = "Misleading.not_renamed"

    def nested():
        def shared(): pass
        shared.__qualname__ = "Misleading.shared"
        return shared
    shared = nested()
    del nested


Point = collections.namedtuple("Point", "x y")
rows.append(row("namedtuple.<locals>._make", Point._make.__code__, vars(collections)))
misleading = [row("", function.__code__, globals())
              for function in [Misleading.run, Misleading.renamed, Misleading.shared]]


def define(class_name):
    """Only the class keeps the code alive."""
    exec(f"class {class_name}:\n def run(self): pass", globals())
    return [id(globals()), id(globals()[class_name].run.__code__), "run"]


def undefine(class_name):
    del globals()[class_name]
    gc.collect()


def compiled_names(code):
    """Yields the name that the compiler gave each function in the code, and its code."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for load, name in zip(steps, steps[1:]):
        if inspect.iscode(load.argval):
            yield name.argval, load.argval
            yield from compiled_names(load.argval)


def library_rows(module_name):
    """Runs a module's code afresh, and lists all of its functions."""
    code = importlib.util.find_spec(module_name).loader.get_code(module_name)
    kept.append(names := {"__name__": module_name, "__package__": module_name.rpartition(".")[0]})
    importlib.import_module(module_name)
    exec(code, names)
    return [row(name, inner, names) for name, inner in compiled_names(code)
            if inner.co_flags & inspect.CO_OPTIMIZED]
