"""record --push: what reaches the server, and what happens when that is slow, down or refusing."""
import base64
import contextlib
import os
import re
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest

from harness import (ROOT, STACKTOP, folded, need, needs_root, running, stacktop, unprivileged,
                     wait_until, workload)
from machine import built_with, need_working
from pyroscope import PATH, ROWS_MAX, pyroscope

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
FAULTS = ["-e", "page-faults", "-c", 1]
SECRET = "hunter2-" + "k" * 30
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("STACKTOP_PUSH_", "SSL_CERT_", "CURL_"))}


@pytest.fixture(autouse=True)
def libcurl(request):
    if "without_libcurl" not in request.node.name:
        need_working("libcurl")


def shapes(*arguments):
    return ["--", workload("push_shapes.c"), *arguments]


def push(url, *arguments, env={}, **options):
    """By default it profiles a few page faults."""
    return stacktop("record", "--push", url, *(arguments or [*FAULTS, *shapes("deep", 1)]),
                    env={**ENVIRONMENT, **env}, **options)


def settings(**values):
    return {f"STACKTOP_PUSH_{name.upper()}": str(value) for name, value in values.items()}


@contextlib.contextmanager
def pushing(url, tmp_path, *arguments):
    """A run that goes on. Its `log` reads its messages so far."""
    log = tmp_path / "log"
    with log.open("w") as err, running(STACKTOP, "record", "--push", url, *arguments, stderr=err,
                                       stdin=subprocess.PIPE, env=ENVIRONMENT) as profiler:
        profiler.log = log.read_text
        yield profiler
    assert "Sanitizer" not in log.read_text()


def number(pattern, text):
    found = re.search(pattern.replace("N", r"([\d,]+)"), text)
    assert found, text
    return int(found[1].replace(",", ""))


def need_no_service():
    """In a unit or a container, every process would belong to that."""
    report = folded(*FAULTS, "--by", "cgroup", "--", "sleep", 0.1)
    if any(re.search(r"\.service$|[0-9a-f]{64}|lxc", frames[0]) for frames, _ in report.stacks):
        pytest.skip("the tests run in a container or in a service of systemd")


@pytest.mark.threads
def test_the_pushes_add_up_to_the_recording(tmp_path):
    with pyroscope() as server:
        report = push(server.url, "-o", tmp_path / "run.pb.gz", "--push-every", 0.1, "-F", 999,
                      "-e", "cpu,page-faults", "--label", "env=prod", "--label", "zone=é=1", "--",
                      workload("split.c", "-g"), 0.35)
    faults = "page_faults:page_faults:count:page_faults:count"
    assert {profile.type for profile in server.profiles} == {CPU, faults}
    for event, kind in ("cpu", CPU), ("page-faults", faults):
        saved = folded(tmp_path / "run.pb.gz", "-e", event, "--weight", "period")
        assert server.weight(type=kind) == saved.weight() > 0
        assert server.weight("main", "caller_60", "leaf", type=kind) == saved.weight(
            "main", "caller_60", "leaf")
    assert server.weight("caller_60", type=CPU) > 0
    assert number("with N samples; 0 dropped", report.err) == report.summary["samples"]
    times = [profile for profile in server.profiles if profile.type == CPU]
    assert len(times) > 1 and any(profile.program.endswith("/split") for profile in times)
    assert all(after.time + 10**6 > before.time + before.duration
               for before, after in zip(times, times[1:]))
    assert {(each.labels["host"], each.labels["env"], each.labels["zone"])
            for each in server.profiles} == {(os.uname().nodename, "prod", "é=1")}


def test_a_user_without_privilege_pushes_and_gets_no_file():
    with unprivileged() as user, pyroscope() as server:
        program = user.copy(workload("push_shapes.c"))
        before = set(user.folder.iterdir())
        server.path = "/under" + PATH
        push(server.url + "/under/", *FAULTS, "--label", "service_name=shop", "--label", "host=h",
             "--", "sh", "-c", f"{program} odd; exit 7", status=7, **user.options)
        assert set(user.folder.iterdir()) == before
    assert {(each.service, each.labels["host"]) for each in server.profiles} == {("shop", "h")}
    assert server.weight("caf? ", "touch") >= 20


@pytest.mark.slow
def test_programs_are_services_up_to_a_limit():
    need_no_service()
    with pyroscope() as server:
        report = push(server.url, *FAULTS, *shapes("names", 70))
    services = {profile.service: profile for profile in server.profiles}
    assert len(services) == 51 and "pushed as the service [others]" in report.err
    assert services["program-3"].weight("program-3", "touch") >= 20
    assert services["[others]"].weight("program-69", "touch") >= 20
    assert server.weight() == report.summary["samples"]


@pytest.mark.slow
def test_a_container_or_a_unit_is_one_service():
    need_no_service()
    places = [Path("/sys/fs/cgroup", name) for name in ["unified", ""]]
    root = next((root for root in places if os.access(root / "cgroup.procs", os.W_OK)), None)
    if not root:
        pytest.skip("no cgroup can be made here")
    own = f"{os.getpid():012x}"
    services = {f"libpod-{own}{'e' * 52}.scope": f"podman:{own}", f"session-{own}.scope": "split",
                f"test@{own}.service": "test@.service"}
    with contextlib.ExitStack() as stack, pyroscope() as server:
        pids = []
        for name in services:
            (root / name).mkdir()
            stack.callback((root / name).rmdir)
            for _ in range(2):
                pids.append(str(stack.enter_context(running(workload("split.c"), 60)).pid))
                (root / name / "cgroup.procs").write_text(pids[-1])
        push(server.url, "-p", ",".join(pids), "--duration", 1)
    assert sorted(profile.service for profile in server.profiles) == sorted(services.values())


@pytest.mark.slow
def test_too_many_stacks_are_trimmed_with_their_total():
    with pyroscope() as server:
        report = push(server.url, *FAULTS, "--push-every", 600, "--label", "service_name=wide",
                      *shapes("wide", 25000))
    profile, = server.profiles
    merged = number("N samples were put under", report.err)
    assert profile.weight() == report.summary["samples"]
    assert profile.rows > ROWS_MAX * 0.8 and profile.weight("[others]") == merged > 0
    assert profile.weight("push_shapes", "[others]", "touch") > merged * 0.99
    assert profile.weight("heavy") > (25000 - report.summary["lost"]) * 0.99
    assert "totals stay right" in report.err


@pytest.mark.slow
def test_a_deep_stack_keeps_its_root_and_its_leaf():
    with pyroscope() as server:
        report = push(server.url, *FAULTS, "--max-stack", 2000, "--call-graph", "dwarf,65528",
                      *shapes("deep", 1200))
    stack = max((each for profile in server.profiles for each in profile.stacks.items()
                 if "[frames left out]" in each[0]), key=lambda each: each[1])[0]
    assert len(stack) == 1000 and stack[-2:] == ("descend", "touch") and "main" in stack
    assert "[frames left out]" in report.err


@pytest.mark.slow
def test_a_gauge_sends_its_level_in_every_interval(tmp_path):
    def level(function):
        return server.profiles[-1].weight(function) / 2**20 if server.profiles else 0

    with pyroscope() as server, pushing(server.url, tmp_path, "-e", "rss", "--push-every", 0.2,
                                        "--label", "service_name=pages", "--",
                                        workload("hold_pages.c")) as profiler:
        os.write(profiler.stdin.fileno(), b"kkb")
        wait_until(lambda: level("keep") > 1.5 and level("borrow") > 0.5)
        os.write(profiler.stdin.fileno(), b"f")
        wait_until(lambda: level("borrow") == 0)
        count = len(server.profiles)
        wait_until(lambda: len(server.profiles) > count + 1)
        assert 1.5 < level("keep") < 2.5
    assert {each.type for each in server.profiles} == {"memory:resident_space:bytes:space:bytes"}


@pytest.mark.slow
@needs_root
@pytest.mark.parametrize("event, kind", [
    ("wall", "wall:wall:nanoseconds:wall:nanoseconds"),
    ("off-cpu", "offcpu:offcpu:nanoseconds:offcpu:nanoseconds"),
    ("alloc", "memory:alloc_space:bytes:space:bytes"),
    ("heap", "memory:inuse_space:bytes:space:bytes")])
def test_the_types_that_grafana_knows(event, kind, tmp_path):
    need_working("uprobes")
    with pyroscope() as server:
        push(server.url, "-e", event, "-o", tmp_path / "run", "--", "/usr/bin/python3", "-c",
             "import os, time; time.sleep(0.5); kept = bytearray(2**26); time.sleep(0.3); "
             "os._exit(0)")
    assert {profile.type for profile in server.profiles} == {kind}
    if kind.startswith("memory"):
        assert server.weight() == folded(tmp_path / "run").weight() >= 2**26
    else:
        assert server.weight() > 0.7e9


@pytest.mark.slow
def test_script_frames_have_their_file(tmp_path):
    need("/usr/bin/python3")
    (tmp_path / "job.py").write_text("def crunch():\n    for _ in range(10**7): pass\ncrunch()\n")
    with pyroscope() as server:
        push(server.url, "-F", 999, "--", "/usr/bin/python3", tmp_path / "job.py")
    assert server.weight("<module> (job.py)", "crunch (job.py)") > server.weight() / 3


@pytest.mark.parametrize("asked", [
    "", *(pytest.param(each, marks=pytest.mark.slow)
          for each in ["cmdline", "capture", "capture,cmdline"])])
def test_command_lines_and_captured_text_are_sent_only_on_request(asked, tmp_path):
    with pyroscope() as server:
        push(server.url, "-o", tmp_path / "run", "-F", 999, "--capture", "current_request",
             *(["--push-text", asked] if asked else []), "--", workload("requests.c"), 0.15, 5000,
             SECRET)
    texts = {frames[0] for frames, _ in folded(tmp_path / "run", "--by", "capture").stacks}
    texts.discard("[no capture]")
    sent = b"".join(each.raw + repr(each.labels).encode() for each in server.profiles)
    assert texts and server.profiles
    assert (SECRET.encode() in sent) == ("cmdline" in asked)
    assert {text.encode() in sent for text in texts} == {"capture" in asked}


def test_credentials_go_to_the_server_and_not_to_the_command():
    with pyroscope() as server:
        report = push(server.url, *FAULTS, "--", "sh", "-c", "env; cat /proc/$PPID/environ",
                      env=settings(tenant="team-7", user="me", password=SECRET))
    headers = server.requests[0][1]
    assert headers["X-Scope-OrgID"] == "team-7"
    assert headers["Authorization"] == "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    assert "PATH=" in report.out and not re.search(f"{SECRET}|team-7", report.out + report.err)


@pytest.mark.parametrize("encoding", ["utf-8-sig", pytest.param("utf-16", marks=pytest.mark.slow)])
def test_credentials_from_a_file(encoding, tmp_path):
    path = tmp_path / "credentials"
    path.write_bytes(f'# ours\r\n\r\nSTACKTOP_PUSH_TENANT=a\r\nSTACKTOP_PUSH_TOKEN = "{SECRET}="'
                     .encode(encoding))
    path.chmod(0o644)
    with pyroscope() as server:
        report = push(server.url, env=settings(credentials=path, tenant="b"))
    headers = server.requests[0][1]
    assert (headers["X-Scope-OrgID"], headers["Authorization"]) == ("b", f"Bearer {SECRET}=")
    assert "chmod" in report.err


def test_mistakes_are_refused_before_sampling(tmp_path):
    (tmp_path / "bare").write_text(f"\n{SECRET}\n")
    with pyroscope() as server:
        url, host = server.url, server.url.partition("//")[2]
        for target, flags, env, status, hint in [
                (f"http://me:{SECRET}@{host}", [], {}, 2, "credentials in the environment"),
                (f"{url}/?token={SECRET}", [], {}, 2, "credentials in the environment"),
                (f"file://{tmp_path}/x", [], {}, 2, "must start with http"),
                (host, [], {}, 2, "must start with http"),
                (f"{url}x", [], {}, 2, "no valid host and port"),
                (url, ["--label", "env"], {}, 2, "KEY=VALUE"),
                (url, ["--label", "a-b=c"], {}, 2, "letters, digits"),
                (url, ["--label", "__name__=c"], {}, 2, "letters, digits"),
                (url, ["--label", "a=\udcff"], {}, 2, "UTF-8"),
                (url, ["--label", "a=" + "b" * 2049], {}, 2, "2048 bytes"),
                (url, ["--label", "a=b", "--label", "a=c"], {}, 2, "twice"),
                (url, [f"--label=k{i}=v" for i in range(21)], {}, 2, "at most 20"),
                (url, ["--push-text", "all"], {}, 2, "cmdline, capture"),
                (url, ["--push-text", "cmdline", "--no-cmdline"], {}, 2, "--no-cmdline"),
                (url, ["--push-text", "capture"], {}, 2, "needs --capture"),
                (url, ["--push-every", 4000], {}, 2, "at most 1800"),
                (url, ["--rotate", 5], {}, 2, "needs -o"),
                (url, ["-o", tmp_path / "no/such"], {}, 1, "no/such"),
                (url, [], settings(token=f"{SECRET}\nX: y"), 1, "line break"),
                (url, [], settings(password=SECRET), 1, "set both"),
                (url, [], settings(token=SECRET, user="me"), 1, "not both"),
                (url, [], settings(credentials=tmp_path / "bare"), 1, "bare: line 2"),
                (url, [], settings(credentials=tmp_path / "none"), 1, "No such file"),
                (f"https://{host}", [], {"SSL_CERT_FILE": f"{tmp_path}/none"}, 1, "SSL_CERT_FILE")]:
            report = push(target, *flags, "--", "echo", "ran", env=env, status=status)
            assert hint in report.err and SECRET not in report.err and not report.out, report
    assert not server.requests


def test_credentials_in_clear_text_to_another_host_are_warned_of(tmp_path):
    """stacktop takes the server's address, written for IPv6, for another host's. The command does
    not exist, so nothing is sent."""
    with pyroscope() as server:
        other = server.url.replace("127.0.0.1", "[::ffff:127.0.0.1]")
        for url in other, other.replace("http", "https"), server.url:
            report = push(url, "--", tmp_path / "none", env=settings(token=SECRET), status=1)
            assert ("clear text" in report.err) == (url == other)
    assert not server.requests


@pytest.mark.slow
def test_a_password_that_is_quoted_in_base64_is_masked():
    def quote(handler):
        return 401, {}, f"unknown key {handler.headers['Authorization'].split()[1]}.".encode()

    with pyroscope(quote) as server:
        report = push(server.url, env=settings(user="me", password=SECRET), status=1)
    assert re.search(r"unknown key \*+=*\.", report.err), report.err


@pytest.mark.parametrize("credentials", [
    {"token": SECRET},
    pytest.param({"user": "someone", "password": SECRET}, marks=pytest.mark.slow)])
def test_a_refusal_is_not_retried_and_its_text_is_made_safe(credentials):
    def quote(handler):
        return 401, {}, f"\x1b[2Jbad {handler.headers['Authorization']} {'x' * 10**5}".encode()

    with pyroscope(quote) as server:
        report = push(server.url, env=settings(**credentials), status=1)
    assert len(server.requests) == 1 and "HTTP 401 (check the tenant" in report.err
    assert "?[2Jbad" in report.err and len(report.err) < 2000
    assert server.requests[0][1]["Authorization"].split()[1][:8] not in report.err
    assert number("refused them: .*, with N samples", report.err) == report.summary["samples"]
    assert report.err.endswith(f"no profile reached {server.url}\n")


@pytest.mark.slow
def test_a_redirect_is_not_followed():
    with pyroscope() as other, pyroscope(
            lambda _: (307, {"Location": other.url + PATH}, b"")) as server:
        report = push(server.url, env=settings(token=SECRET), status=1)
    assert not other.requests and "redirect" in report.err


@pytest.mark.slow
def test_a_web_page_is_no_delivery():
    with pyroscope(lambda _: (200, {"Content-Type": "text/html"}, b"<p>Log in")) as server:
        assert "a web page" in push(server.url, status=1).err


@pytest.mark.slow
def test_tls_is_verified(tmp_path):
    need("openssl")
    for name, subject in ("right", "IP:127.0.0.1"), ("misnamed", "DNS:other.invalid"):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={name}", "-addext",
                        f"subjectAltName={subject}", "-keyout", "key", "-out", f"{name}.crt"],
                       cwd=tmp_path, check=True, capture_output=True)
        (tmp_path / name).write_text((tmp_path / "key").read_text() +
                                     (tmp_path / f"{name}.crt").read_text())
    for name, variable, works in [
            ("right", "SSL_CERT_FILE", True), ("right", "CURL_CA_BUNDLE", True),
            ("right", "UNUSED", False), ("misnamed", "SSL_CERT_FILE", False)]:
        with pyroscope(certificate=tmp_path / name) as server:
            report = push(server.url, env={variable: f"{tmp_path}/{name}.crt"},
                          status=int(not works))
        assert bool(server.requests) == works and ("certificate" in report.err) != works, report


@pytest.mark.slow
def test_retries_back_off_and_honour_retry_after():
    replies = [(503, {}, b""), (500, {}, b""), (429, {"Retry-After": 3}, b"slow down")]
    with pyroscope(lambda _: replies.pop(0) if replies else None) as server, running(
            workload("split.c"), 60) as target:
        report = push(server.url, "-p", target.pid, "--duration", 6, "--push-every", 0.5)
    times = [time for time, _ in server.requests]
    assert all(after - before >= least
               for before, after, least in zip(times, times[1:], [0.375, 0.75, 3]))
    assert number("with N samples; 0 dropped", report.err) == report.summary["samples"]
    assert "HTTP 503" in report.err and "works again" in report.err


@pytest.mark.slow
@pytest.mark.threads
def test_what_was_queued_while_the_server_was_down_arrives_later(tmp_path):
    with pyroscope(is_up=False) as server, pushing(
            server.url, tmp_path, "-o", tmp_path / "run", "--push-every", 0.2, "--",
            workload("split.c"), 60) as profiler:
        wait_until(lambda: "cannot push" in profiler.log())
        server.start()
        wait_until(lambda: len(server.profiles) > 3)
        profiler.send_signal(signal.SIGTERM)
        assert profiler.wait(60) == 0
    assert server.weight() == folded(tmp_path / "run", "--weight", "period").weight()


@pytest.mark.slow
def test_a_server_that_stays_down_fails_the_run_but_not_the_recording(tmp_path):
    with pyroscope(is_up=False) as server:
        report = push(server.url, "-o", tmp_path / "run", *FAULTS, *shapes("deep", 1), status=1)
    assert number("the run ended before .*, with N samples", report.err) == folded(
        tmp_path / "run").weight()


@pytest.mark.slow
@pytest.mark.threads
@pytest.mark.parametrize("ending", ["answers", "never answers", "is interrupted"])
def test_a_slow_server_delays_no_sampling(ending, tmp_path):
    def saved():
        return folded(tmp_path / "run", status=None).weight()

    def stall(handler):
        released.wait()

    released = threading.Event()
    with pyroscope(stall) as server, pushing(
            server.url, tmp_path, "-o", tmp_path / "run", "--push-every", 0.2, "-F", 499, "--",
            workload("split.c"), 60) as profiler:
        wait_until(lambda: server.requests)
        before = saved()
        wait_until(lambda: saved() > before + 500)
        profiler.send_signal(signal.SIGTERM)
        wait_until(lambda: "Ctrl-C skips" in profiler.log())
        if ending == "answers":
            released.set()
        elif ending == "is interrupted":
            profiler.send_signal(signal.SIGINT)
        assert profiler.wait(60) == (ending != "answers")
        released.set()
    assert number(", with N samples", profiler.log()) == saved()
    assert ", 0 lost" in profiler.log()


@pytest.mark.slow
def test_a_full_queue_drops_the_oldest_and_counts_them(tmp_path):
    with pyroscope(is_up=False) as server, pushing(
            server.url, tmp_path, "--max-memory", "16M", "-F", 4000, "--push-every", 0.5, "--",
            workload("many_stacks.c"), 120) as profiler:
        wait_until(lambda: "because the queue was full" in profiler.log(), timeout=100)
        server.start()
        profiler.send_signal(signal.SIGTERM)
        assert profiler.wait(60) == 0
    log, counts = profiler.log(), Counter()
    for line in log.splitlines():
        if re.search("profiles (pushed|dropped)", line):
            counts[line.split()[2]] += number("with N samples", line)
    assert counts["pushed"] and counts["dropped"]
    assert sum(counts.values()) == number(r": N samples, \S+ whole", log)


def test_a_build_without_libcurl_says_so_before_sampling():
    if built_with("libcurl"):
        assert b"libcurl" not in subprocess.run(["ldd", STACKTOP], capture_output=True).stdout
        return
    with pyroscope() as server:
        report = push(server.url, "--", "echo", "ran", status=1)
    assert "install libcurl" in report.err and not report.out


@pytest.mark.slow
def test_the_example_unit_is_valid(tmp_path):
    need("systemd-analyze")
    text = (ROOT / "tui/cli/units/stacktop-push.service").read_text()
    unit = tmp_path / "stacktop-push.service"
    unit.write_text(text.replace("ExecStart=stacktop", f"ExecStart={STACKTOP}"))
    checked = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], text=True,
                             capture_output=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr
    flags = re.search("^ExecStart=stacktop record -a (.*)", text, re.M)[1]
    with pyroscope() as server:
        stacktop("record", *re.sub(r"https://\S+", server.url, flags).split(), "--",
                 workload("split.c"), 0.3, env=ENVIRONMENT)
    assert server.weight("leaf") > 0
