"""Helpers for the tests of profiles that come as text."""
import gzip
import json

from harness import folded, stacktop


def read(text, *arguments, **options):
    return folded("-", *arguments, input=text.encode() if isinstance(text, str) else text,
                  **options)


def stacks(text, *arguments):
    return sorted(read(text, *arguments).out.splitlines())


def as_json(text, *arguments):
    return json.loads(stacktop("report", "--format", "json", "-", *arguments,
                               input=text.encode()).out)


def events(text):
    return {event["name"]: (event["unit"], event["weight"]) for event in as_json(text)["events"]}


def saved_forms(text):
    """The same text as people save it. Each gzip member takes a read, as on a slow pipe."""
    yield text.replace("\n", "\r\n").encode("utf-16")
    yield text.replace("\n", " \r\n").rstrip().encode("utf-8-sig")
    yield text.expandtabs().encode()
    yield text.replace("\n", "\n\n").encode()
    yield b"".join(gzip.compress(bytes([byte])) for byte in text.encode())
