"""A stand-in for a Pyroscope server, on loopback. It holds each push to the server's rules and
default limits, and shares nothing with stacktop's writer."""
import contextlib
import gzip
import re
import ssl
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pprof_file import read_fields, read_varints

PATH = "/push.v1.PusherService/Push"
BURST, ROWS_MAX, DEPTH_MAX, LABELS_MAX = 2 * 2**20, 16000, 1000, 30
NAME = "[A-Za-z_][A-Za-z0-9_]*"


def all_of(fields, wanted):
    return [value for number, value in fields if number == wanted]


class Pushed:
    """One profile. `stacks` maps frames, outermost first, to their weight."""

    def __init__(self, labels, raw):
        top = list(read_fields(raw))
        self.labels, self.raw, self.service = labels, raw, labels["service_name"]
        strings = [text.decode() for text in all_of(top, 6)]
        assert strings[0] == ""
        (sample_type,), (period_type,) = (
            [[strings[index] for _, index in read_fields(kind)] for kind in all_of(top, number)]
            for number in (1, 11))
        assert all(re.fullmatch(NAME, word) for word in sample_type + period_type), sample_type
        self.type = ":".join([labels["__name__"], *sample_type, *period_type])
        self.time, self.duration = dict(top)[9], dict(top).get(10, 0)
        assert -3600 < self.time / 1e9 - time.time() < 600, "not in the ingestion window"
        mappings = {dict(read_fields(mapping))[1] for mapping in all_of(top, 3)}
        self.program = strings[dict(read_fields(all_of(top, 3)[0])).get(5, 0)]
        names = {fields[1]: strings[fields[2]]
                 for fields in (dict(read_fields(each)) for each in all_of(top, 5))}
        locations = {}
        for fields in (list(read_fields(each)) for each in all_of(top, 4)):
            assert dict(fields)[2] in mappings
            locations[dict(fields)[1]] = [names[dict(read_fields(line))[1]]
                                          for line in all_of(fields, 4)]
        self.stacks, self.rows = Counter(), len(all_of(top, 2))
        assert 0 < self.rows <= ROWS_MAX, f"{self.rows} rows"
        for sample in (dict(read_fields(each)) for each in all_of(top, 2)):
            ids, (weight,) = list(read_varints(sample[1])), read_varints(sample[2])
            assert 3 not in sample, "a sample's label would split the series"
            assert len(ids) <= DEPTH_MAX and weight < 2**63
            self.stacks[tuple(name for each in ids for name in locations[each])[::-1]] += weight

    def weight(self, *frames):
        return sum(weight for stack, weight in self.stacks.items() if set(frames) <= set(stack))


def parse(body):
    profiles = []
    for series in (list(read_fields(each)) for each in all_of(read_fields(body), 1)):
        pairs = [[text.decode() for _, text in read_fields(pair)] for pair in all_of(series, 1)]
        labels = dict(pairs)
        assert len(labels) == len(pairs) <= LABELS_MAX, pairs
        assert all(re.fullmatch(NAME, key) and len(key) <= 1024 and 0 < len(value.encode()) <= 2048
                   for key, value in pairs), pairs
        assert re.fullmatch(NAME, labels["__name__"])
        assert labels["__name__"] != "memory" or labels["__delta__"] == "false"
        profiles += [Pushed(labels, gzip.decompress(dict(read_fields(sample))[1]))
                     for sample in all_of(series, 2)]
    assert profiles and sum(len(profile.raw) for profile in profiles) <= BURST
    return profiles


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def accept(self, body):
        server = self.server
        try:
            assert (self.path, self.headers["Content-Type"]) == (server.path, "application/proto")
            for profile in parse(body):
                key = (profile.type, profile.time, *sorted(profile.labels.items()))
                assert key not in server.seen, f"{key} came twice"
                server.seen.add(key)
                server.profiles.append(profile)
        except Exception as fault:
            server.faults.append(repr(fault))
            return 400, {}, b"invalid"
        return 200, {"Content-Type": "application/proto"}, b""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((time.monotonic(), self.headers))
        status, headers, text = self.server.answer(self) or self.accept(body)
        self.send_response(status)
        for header in {**headers, "Content-Length": len(text)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Until `start`, its port refuses connections. `answer` takes the handler, and returns
    (status, headers, body), or None to accept the push."""

    def __init__(self, answer, certificate):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.answer, self.certificate, self.path = answer, certificate, PATH
        self.requests, self.profiles, self.faults, self.seen = [], [], [], set()
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01])

    def start(self):
        self.server_activate()
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.thread.start()

    def handle_error(self, request, address):
        """The client may leave before a slow reply."""

    def weight(self, *frames, type=""):
        return sum(each.weight(*frames) for each in self.profiles if each.type.startswith(type))


@contextlib.contextmanager
def pyroscope(answer=lambda handler: None, certificate=None, is_up=True):
    with Server(answer, certificate) as server:
        if is_up:
            server.start()
        try:
            yield server
        finally:
            if server.thread.is_alive():
                server.shutdown()
    assert not server.faults
