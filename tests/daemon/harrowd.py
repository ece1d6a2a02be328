"""Starts harrowd for a test, and talks to it. The first argument of the test is the build directory."""
import collections
import contextlib
import http.client
import json
import os
import pathlib
import queue
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest

PROGRAM = pathlib.Path(sys.argv.pop(1), "bin/harrowd").resolve()
SANITIZERS = os.environ.get("SANITIZERS", "")
MIB = 1 << 20
BACKENDS = WORKSTATION, SERVER = ["--set=Server=false", "--set=Server=true"]

Reply = collections.namedtuple("Reply", "status body headers")


def wait_until(condition):
    """The test's own time limit ends a wait that is in vain."""
    while not (result := condition()):
        time.sleep(0.01)
    return result


class Daemon:
    def __init__(self, *options, listen="127.0.0.1:0", **variables):
        # Four made-up processors give server mode on any machine.
        self.process = subprocess.Popen([PROGRAM, "--listen", listen, "--idle-timeout=3600s", *options],
                                        stderr=subprocess.PIPE, text=True,
                                        env={**os.environ, "HWLOC_SYNTHETIC": "core:4 pu:1",
                                             "HARROW_ControlDirectory": PROGRAM.parent / "no-sockets", **variables})
        self.lines, self.log_gate = queue.Queue(), threading.Semaphore(0)
        self.reader = threading.Thread(target=self.read_log)
        self.reader.start()
        self.url = self.wait_for_log(r"listening on (\S+)")[1]

    def read_log(self):
        with self.process.stderr:
            for line in self.process.stderr:
                sys.stderr.write(line.lstrip("\0"))
                self.lines.put(line)
                if line == "the log is held\n":
                    self.log_gate.acquire()
        self.lines.put(None)

    @contextlib.contextmanager
    def log_held(self):
        """Meanwhile the log's pipe is full, so a thread that writes there waits."""
        with open(f"/proc/{self.process.pid}/fd/2", "wb", buffering=0) as pipe:
            pipe.write(b"the log is held\n")
            self.wait_for_log("the log is held")
            os.set_blocking(pipe.fileno(), False)
            while pipe.write(bytes(4096)):
                pass
        try:
            yield
        finally:
            self.log_gate.release()

    def wait_for_log(self, pattern):
        for line in iter(self.lines.get, None):
            if match := re.search(pattern, line):
                return match
        raise AssertionError(f"harrowd ended without saying {pattern}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A sanitizer's report, also of a leak, shows in the exit status."""
        self.process.terminate()
        self.reader.join()
        assert self.process.wait() == 0, f"harrowd's exit status is {self.process.returncode}"

    def connect(self):
        if self.url.startswith("unix:"):
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(self.url.removeprefix("unix:"))
            return connection
        connection = socket.create_connection(("127.0.0.1", int(self.url.rpartition(":")[2])))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def client(self):
        client = http.client.HTTPConnection("localhost")
        client.sock = self.connect()
        return contextlib.closing(client)

    def call(self, method, path, body=None, headers=None, client=None):
        with contextlib.nullcontext(client) if client else self.client() as client:
            client.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
            response = client.getresponse()
            return Reply(response.status, response.read(), response.headers)

    def pipeline(self, requests):
        """Gives (status, body) for each (method, path, body), at a tenth of the cost of `call`. They are all sent
        first, so large bodies may go only one way."""
        with self.connect() as connection, connection.makefile("rb") as stream:
            connection.sendall(b"".join(
                f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
                for method, path, body in requests))
            replies = []
            for _ in requests:
                status, length = int(stream.readline().split()[1]), 0
                while line := stream.readline().strip():
                    length = int(line.split()[1]) if line.startswith(b"Content-Length:") else length
                replies.append((status, stream.read(length)))
            return replies

    def json(self, method, path, body=None, status=200):
        reply = self.call(method, path, body)
        assert reply.status == status, f"{method} {path} {body}: {reply}"
        return json.loads(reply.body)

    def metrics(self):
        """By name and labels as printed, without the prefix."""
        text = self.call("GET", "/metrics").body.decode()
        return {name: float(value) for name, value in re.findall(r"^harrow_(\S+) (\S+)$", text, re.MULTILINE)}


def read_reply(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, response.read(), response.headers)


class TestCase(unittest.TestCase):
    def start(self, *options, **keywords):
        return self.enterContext(Daemon(*options, **keywords))

    def on_both_backends(self, *options, under_tsan=BACKENDS):
        for backend in under_tsan if "thread" in SANITIZERS else BACKENDS:
            with Daemon(backend, *options) as daemon:
                yield daemon

    def folder(self):
        return pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_refuses_to_start(self, status, words, *options):
        result = subprocess.run([PROGRAM, *options], capture_output=True, text=True, check=False)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertIn(words, result.stderr)

    def assert_refused(self, reply, status, words):
        self.assertEqual(reply.status, status, reply.body)
        self.assertIn(words, json.loads(reply.body)["error"])
