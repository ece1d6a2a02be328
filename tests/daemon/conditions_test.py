"""Conditional requests and coded bodies, by RFC 9110. Nothing has an entity tag."""
import concurrent.futures
import gzip
import threading
import unittest

import harrowd

KEY = "/v1/cache/k"
METHODS = ["GET", "HEAD", "PUT", "DELETE"]

# The status for each method, with a value and without. A condition does not hide a 404.
TRUE = [200, 200, 204, 204], [404, 404, 201, 404]
NEEDS_VALUE = [200, 200, 204, 204], [404, 404, 412, 404]
NEEDS_NONE = [304, 304, 412, 412], [404, 404, 201, 404]
FALSE = [412, 412, 412, 412], [404, 404, 412, 404]
CONDITIONS = {
    "If-Match: *": NEEDS_VALUE,
    "if-match:\t* \t": NEEDS_VALUE,
    'If-Match: "a"': FALSE,
    'If-Match: "a", W/"b"': FALSE,
    'If-Match: "*"': FALSE,
    'If-Match: "a, * ,b"': FALSE,
    "If-Match: unquoted": FALSE,
    "If-Match:": FALSE,
    "If-None-Match: *": NEEDS_NONE,
    "IF-NONE-MATCH:*  ": NEEDS_NONE,
    'If-None-Match: "a",*': NEEDS_NONE,
    'If-None-Match: "a"\r\nIf-None-Match: *': NEEDS_NONE,
    'If-None-Match: "a", W/"b,*"': TRUE,
    'If-Match: "a"\r\nIf-None-Match: *': FALSE,
    "If-Match: *\r\nIf-None-Match: *": (NEEDS_NONE[0], NEEDS_VALUE[1]),
    'If-Match: *\r\nIf-None-Match: "a"': NEEDS_VALUE,
    "If-Unmodified-Since: Thu, 01 Jan 1970 00:00:00 GMT": TRUE,
    'If-Match-Not-Ours: "a"': TRUE,
}


def send(daemon, method, lines, body=b"new"):
    """Sends the lines of the header just as they are, and returns the status."""
    body = body if method == "PUT" else b""
    with daemon.connect() as connection, connection.makefile("rb") as stream:
        connection.sendall(f"{method} {KEY} HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n"
                           f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
        return int(stream.readline().split()[1])


def value(daemon):
    reply = daemon.call("GET", KEY)
    return reply.body if reply.status == 200 else None


class Conditions(harrowd.TestCase):
    def test_each_condition_on_each_method(self):
        daemon = self.start()
        for lines, rows in CONDITIONS.items():
            for before, statuses in zip([b"old", None], rows):
                for method, status in zip(METHODS, statuses):
                    with self.subTest(lines=lines, before=before, method=method):
                        daemon.call("PUT" if before else "DELETE", KEY, before)
                        after = {"PUT": b"new", "DELETE": None}.get(method, before) if status < 300 else before
                        self.assertEqual((send(daemon, method, lines), value(daemon)), (status, after))
        daemon.call("DELETE", KEY)
        self.assertEqual(daemon.metrics()["cache_bytes"], 0)

    def test_not_modified_has_no_body_and_is_counted(self):
        daemon = self.start()
        daemon.call("PUT", KEY, b"old")
        with daemon.connect() as connection, connection.makefile("rb") as stream:
            connection.sendall(f"GET {KEY} HTTP/1.1\r\nHost: localhost\r\nIf-None-Match: *\r\n"
                               "Connection: close\r\n\r\n".encode())
            reply = stream.read()
        self.assertRegex(reply, rb"(?s)^HTTP/1.1 304 .*\r\n\r\n\Z")
        self.assertNotIn(b"Content-Length: 0", reply)
        self.assertEqual(daemon.metrics()['http_responses_total{status="3xx"}'], 1)

    def test_a_condition_is_not_changed_by_making_room(self):
        daemon, old, new = self.start("--cache-size=1MB"), b"o" * 600000, b"n" * 600000
        daemon.call("PUT", KEY, old)
        self.assertEqual(daemon.call("PUT", KEY, new, {"If-None-Match": "*"}).status, 412)
        self.assertEqual(daemon.call("PUT", "/v1/cache/other", new, {"If-Match": "*"}).status, 412)
        self.assertTrue(value(daemon) == old)
        self.assertEqual(daemon.call("PUT", KEY, new, {"If-Match": "*"}).status, 204)
        self.assertTrue(value(daemon) == new)
        self.assertEqual(daemon.metrics()["cache_evictions_total"], 0)

    def test_checking_and_changing_are_one_step(self):
        daemon, together = self.start("--threads=4"), threading.Barrier(4)

        def race(*requests):
            def run(request):
                with daemon.client() as client:
                    together.wait()
                    return daemon.call(request[0], KEY, *request[1:], client=client).status
            return list(pool.map(run, requests))

        bodies = [bytes([i]) * 300000 for i in range(4)]
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            for _ in range(50):
                statuses = race(*[("PUT", body, {"If-None-Match": "*"}) for body in bodies])
                self.assertEqual(sorted(statuses), [201, 412, 412, 412])
                self.assertTrue(value(daemon) == bodies[statuses.index(201)])
                # In whatever order they come, none of these can bring the key back.
                race(("DELETE", None, {"If-Match": "*"}), *[("PUT", body, {"If-Match": "*"}) for body in bodies[1:]])
                self.assertIsNone(value(daemon))
        self.assertEqual(daemon.metrics()["cache_bytes"], 0)

    def test_a_value_is_stored_only_whole_and_as_it_is(self):
        daemon = self.start()
        daemon.call("PUT", KEY, b"old")
        for lines, status in [("Content-Encoding: gzip", 415), ("content-encoding:BR ", 415),
                              ("Content-Encoding: identity, gzip", 415), ("Content-Encoding: identityx", 415),
                              ("Content-Encoding: identity\r\nContent-Encoding: gzip", 415),
                              ("Content-Encoding: gzip\r\nIf-None-Match: *", 415),
                              ("content-range: bytes 0-2/9", 400), ("Transfer-Encoding: chunked, chunked", 501),
                              ("Transfer-Encoding: gzip, chunked", 501),
                              ("Content-Encoding : gzip", 400), ("If-None-Match : *", 400)]:
            with self.subTest(lines):
                self.assertEqual((send(daemon, "PUT", lines), value(daemon)), (status, b"old"))
        for lines, status in [("If-None-Match:\r\n *", 412), ("Content-Encoding: identity,\r\n gzip", 415)]:
            self.assertIn(send(daemon, "PUT", lines), [400, status])  # a folded line is refused or understood
        for lines in ["Content-Encoding: Identity ", "Content-Encoding:", "Content-Encoding: identity,identity"]:
            self.assertEqual(send(daemon, "PUT", lines), 204, lines)
        self.assertEqual(send(daemon, "GET", "Content-Encoding: gzip"), 200)

    def test_the_other_routes(self):
        daemon = self.start()
        daemon.json("POST", "/v1/runs", {"workload": "churn", "threads": 1, "repeat": 1000}, 202)
        before, patch = daemon.json("GET", "/v1/config"), b'{"Gen0Size": "8MB"}'
        for method, path in [("PATCH", "/v1/config"), ("POST", "/v1/config/preview"), ("POST", "/v1/collect"),
                             ("POST", "/v1/runs"), ("PATCH", "/v1/processes/1/config"),
                             ("POST", "/v1/processes/1/collect")]:
            reply = daemon.call(method, path, gzip.compress(patch), {"Content-Encoding": "gzip"})
            self.assert_refused(reply, 415, "Content-Encoding")
            self.assertEqual(reply.headers["Accept-Encoding"], "identity")
        for method, path, body, name, text, status in [
                ("PATCH", "/v1/config", patch, "If-Match", '"a"', 412),
                ("PATCH", "/v1/config", patch, "If-None-Match", "*", 412),
                ("PATCH", "/v1/config", b"{}", "If-Match", "*", 200),
                ("PATCH", "/v1/processes/1/config", patch, "If-Match", '"a"', 404),
                ("POST", "/v1/collect", None, "If-Match", "*", 412),  # there is nothing to GET there
                ("POST", "/v1/collect", None, "If-None-Match", "*", 200),
                ("DELETE", "/v1/runs/1", None, "If-None-Match", "*", 412),
                ("DELETE", "/v1/runs/2", None, "If-None-Match", "*", 404),
                ("GET", "/metrics", None, "If-Match", '"a"', 412),
                ("GET", "/v1/config", None, "If-None-Match", "*", 304)]:
            self.assertEqual(daemon.call(method, path, body, {name: text}).status, status, (method, path, name))
        self.assertEqual(daemon.json("GET", "/v1/config"), before)
        self.assertEqual(daemon.json("GET", "/v1/runs/1")["state"], "running")


unittest.main()
