"""Damaged and awkward UTF-16 and UTF-32, with the C library's iconv and the static build's."""
import gzip
import os

import pytest
from harness import BUILD, STACKTOP, folded

ENCODINGS = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]

# The input, and the folded output.
CASES = {
    "unmarked": ("app;é日😀 1\r\n", "app;é日😀 1\n"),
    "concatenated": ("\ufeffé;b 1\r\n\ufeffé;b 2\r", "é;b 3\n"),
    "lone surrogates": ("app;\ud800x\udc00\ud800😀 1\n", "app;\ufffdx\ufffd\ufffd😀 1\n"),
    "cut in a pair": ("app;b 1\napp;c 2\ud83d", "app;b 1\n"),
    # A line has an odd number of UTF-16 units, so that some reads end inside a pair.
    "pairs across reads": (f"ap;{'😀' * 51} 1\r\n" * 5000, f"ap;{'😀' * 51} 5000\n"),
}


@pytest.fixture(params=["dynamic", "static"])
def read(request, tmp_path):
    options = {"program": STACKTOP}
    if request.param == "static":
        options = {"program": BUILD / "stacktop-static",
                   "env": {**os.environ, "GCONV_PATH": str(tmp_path / "nowhere")}}
        if not options["program"].exists():
            pytest.skip("there is no static build: it needs each library's .a file, "
                        "and no sanitizer")

    def run(data):
        (tmp_path / "stacks").write_bytes(data)
        return folded(tmp_path / "stacks", **options).out
    return run


@pytest.mark.parametrize("case", CASES)
def test_wide_text_is_read_as_utf8(read, case):
    text, expected = CASES[case]
    for encoding in ENCODINGS:
        data = text.encode(encoding, "surrogatepass")
        assert read(data) == expected, encoding
        assert read(gzip.compress(data, 1)) == expected, encoding


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_read_may_end_at_any_byte(read, encoding):
    """Each gzip member is decompressed in a read of its own."""
    data = "app;main;é😀\ud800日😀 1\r\n".encode(encoding, "surrogatepass")
    members = b"".join(gzip.compress(bytes([byte])) for byte in data)
    assert read(members) == "app;main;é😀\ufffd日😀 1\n"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_odd_last_byte_is_dropped(read, encoding):
    assert read("app;b 12".encode(encoding) + b"3") == "app;b 12\n"


def test_a_number_beyond_unicode_is_replaced(read):
    data = "app;".encode("utf-32-le") + b"\0\0\x11\0\xff\xff\xff\xff" + " 1".encode("utf-32-le")
    assert read(data) == "app;\ufffd\ufffd 1\n"
