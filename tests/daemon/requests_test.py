"""Listening, access, limits, rough clients and shutdown."""
import base64
import contextlib
import random
import select
import socket
import stat
import unittest

import harrowd
from harrowd import MIB, SERVER, read_reply, wait_until

TOKEN = "0123456789abcdef"


def get_head(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def put_head(length, extra=""):
    return f"PUT /v1/cache/k HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{extra}\r\n".encode()


class Requests(harrowd.TestCase):
    def send(self, daemon, data):
        connection = self.enterContext(daemon.connect())
        connection.sendall(data)
        return connection

    def test_bad_usage(self):
        for words, *options in [("needs a token", "--listen=0.0.0.0:0"), ("needs a token", "--listen=[::]:0"),
                                ("--listen cannot be", "--listen=127.0.0.1"),
                                ("--listen cannot be", "--listen=127.0.0.1:65536"),
                                ("1 to 107 bytes", "--listen=unix:" + "x" * 108),
                                ("--threads cannot be", "--threads=0"), ("--cache-size cannot be", "--cache-size=lots"),
                                ("Name=Value", "--set=Server"), ("--help", "--lisen=x"), ("--help", "operand"),
                                ("a token is one word", "--token-file=/dev/null"),
                                ('did you mean "Server"', "--listen=127.0.0.1:0", "--set=Sever=true")]:
            self.assert_refuses_to_start(2, words, *options)
        self.assert_refuses_to_start(1, "in use", "--listen", self.start().url.removeprefix("http://"))

    def test_a_unix_socket_is_private_and_replaces_only_an_abandoned_one(self):
        path = self.folder() / "socket"
        with socket.socket(socket.AF_UNIX) as abandoned:
            abandoned.bind(str(path))
        with harrowd.Daemon(listen=f"unix:{path}") as daemon:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
            self.assert_refuses_to_start(1, "in use", f"--listen=unix:{path}")
            self.assertEqual(daemon.call("GET", "/healthz", headers={"Host": "anything"}).body, b"ok\n")
        path.write_text("a user's file")
        self.assert_refuses_to_start(1, "in use", f"--listen=unix:{path}")
        self.assertEqual(path.read_text(), "a user's file")

    def test_a_web_page_cannot_drive_it(self):
        daemon = self.start()
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:9", "[::1]:9"]:
            headers = {"Host": host, "Origin": f"http://{host}"}
            self.assertEqual(daemon.call("POST", "/v1/collect", headers=headers).status, 200)
        for host in ["site.example", "localhost.example", "127.0.0.1.example", "localhost:80@site.example", "[::1"]:
            self.assert_refused(daemon.call("GET", "/v1/config", headers={"Host": host}), 403, "Host")
        for origin in ["http://site.example", "null", "http://localhost:1", "http://localhost.example"]:
            self.assert_refused(daemon.call("POST", "/v1/collect", headers={"Origin": origin}), 403, "Origin")
        daemon.call("PUT", "/v1/cache/page.html", b"<script></script>", {"Content-Type": "text/html"})
        headers = daemon.call("GET", "/v1/cache/page.html").headers
        self.assertEqual([headers["Content-Type"], headers["X-Content-Type-Options"]],
                         ["application/octet-stream", "nosniff"])

    def test_a_token_is_needed_once_there_is_one(self):
        file = self.folder() / "token"
        file.write_bytes(f"\ufeff{TOKEN}\r\n".encode())
        for daemon in [self.start("--token-file", file), self.start(HARROWD_TOKEN=TOKEN)]:
            for secret, status in [(TOKEN, 200), (TOKEN[:-1], 401), (TOKEN + "0", 401), (TOKEN.upper(), 401)]:
                for credentials in [f"Bearer {secret}", "Basic " + base64.b64encode(f"me:{secret}".encode()).decode()]:
                    headers = {"Authorization": credentials, "Host": "site.example"}
                    self.assertEqual(daemon.call("GET", "/metrics", headers=headers).status, status)
            self.assertEqual([daemon.call("GET", path).status for path in ["/", "/healthz"]], [401, 200])

    def test_unknown_paths_and_methods(self):
        daemon = self.start()
        for path in ["/v2", "/v1/cache/", "/metrics/x", "/web/../x", "/healthz%00"]:
            self.assertEqual(daemon.call("GET", path).status, 404, path)
        reply = daemon.call("POST", "/v1/cache/k", b"x")
        self.assertEqual([reply.status, reply.headers["Allow"]], [405, "GET, HEAD, PUT, DELETE"])

    def test_oversized_requests(self):
        daemon = self.start()
        self.assert_refused(read_reply(self.send(daemon, put_head(16 * MIB + 1))), 413, "16777216 bytes")
        self.assert_refused(daemon.call("PUT", "/v1/cache/k", bytes(17 * MIB)), 413, "16777216 bytes")
        self.assert_refused(daemon.call("PUT", "/v1/cache/k", iter([bytes(MIB)] * 20)), 413, "16777216 bytes")
        self.assert_refused(daemon.call("PATCH", "/v1/config", b" " * MIB), 413, "65536 bytes")
        for length in [1025, 5000]:
            self.assert_refused(daemon.call("PUT", "/v1/cache/" + "k" * length, b"x"), 414, "1024 bytes")
        self.assertEqual(daemon.call("GET", "/v1/cache/" + "k" * 40000).status, 414)
        self.assertEqual(daemon.call("GET", "/", headers={"Long": "x" * 40000}).status, 431)
        self.assertEqual(daemon.metrics()["cache_entries"], 0)

    def test_malformed_requests(self):
        # libmicrohttpd misses a close that arrives together with part of a request, until the timeout.
        daemon, chance = self.start("--idle-timeout=2s"), random.Random(1)
        for request in [put_head("-1"), put_head("ten"), put_head("9" * 30), b"GET / HTTP/1.1\r\nno colon\r\n\r\n",
                        b"PUT /v1/cache/k HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n"]:
            self.assertIn(read_reply(self.send(daemon, request)).status, [400, 413], request)
        for _ in range(300):
            request = bytearray(put_head(5, "Origin: http://localhost\r\n") + b"value")
            for _ in range(3):
                request[chance.randrange(len(request))] = chance.choice(b"\0\r\n %:9\xff")
            with daemon.connect() as connection:
                connection.sendall(request[:chance.randrange(20, 200)])
        wait_until(lambda: daemon.metrics()["http_connections"] == 1)

    def test_stalled_clients_hold_up_no_collection(self):
        for daemon in self.on_both_backends(under_tsan=[SERVER]):
            daemon.call("PUT", "/v1/cache/big", bytes(16 * MIB))
            stalled = [self.send(daemon, data) for data in [b"", b"GET /v1/ca", put_head(MIB) + b"part",
                                                            get_head("/v1/cache/big")] * 4]
            for reader in stalled[3::4]:  # once a reply has begun, its value has been copied out
                reader.recv(1, socket.MSG_PEEK)
            daemon.call("DELETE", "/v1/cache/big")
            self.assertLess(daemon.json("POST", "/v1/collect", {"aggressive": True})["after_bytes"], MIB)
            self.assertTrue(read_reply(stalled[-1]).body == bytes(16 * MIB))
            for connection in stalled:
                connection.close()
            wait_until(lambda: daemon.metrics()["http_connections"] == 1)
            self.assertEqual(daemon.call("GET", "/v1/cache/k").status, 404)

    def test_silent_clients_time_out(self):
        daemon = self.start("--idle-timeout=1s")
        silent, *partial = (self.send(daemon, data) for data in [b"", b"GET / HTTP/1.1\r\n", put_head(9) + b"part"])
        for connection in partial:
            self.assert_refused(read_reply(connection), 408, "--idle-timeout")
        self.assertEqual(silent.recv(1), b"")

    def test_trickling_clients_time_out(self):
        daemon = self.start("--idle-timeout=1s")
        trickling = [self.send(daemon, data) for data in [b"GET / HTTP/1.1\r\nLong: ", put_head(MIB)]]
        while trickling:
            for connection in select.select(trickling, [], [], 0.2)[0]:
                self.assert_refused(read_reply(connection), 408, "--idle-timeout")
                trickling.remove(connection)
            for connection in trickling:
                with contextlib.suppress(ConnectionError):  # the refusal has just been sent
                    connection.sendall(b"x")

    def test_connections_past_the_limit(self):
        daemon = self.start("--max-connections=3")
        held = [self.send(daemon, get_head("/healthz")) for _ in range(3)]
        self.assertEqual([read_reply(connection).status for connection in held], [200] * 3)
        self.assert_refused(daemon.call("GET", "/healthz"), 429, "--max-connections")
        held[0].close()
        wait_until(lambda: daemon.call("GET", "/healthz").status == 200)

    def test_sigterm_lets_an_open_request_finish(self):
        daemon = self.start(listen=f"unix:{self.folder()}/socket")
        connection = self.send(daemon, put_head(5, "Expect: 100-continue\r\n"))
        self.assertIn(b"100 Continue", connection.recv(99))
        daemon.process.terminate()
        daemon.wait_for_log("draining")
        with daemon.connect() as latecomer:
            self.assertEqual(latecomer.recv(1), b"")
        # A successor's socket would be removed when this one exits.
        self.assert_refuses_to_start(1, "in use", "--listen", daemon.url)
        connection.sendall(b"value")
        reply = read_reply(connection)
        self.assertEqual([reply.status, reply.headers["Connection"]], [201, "close"])
        self.assertEqual(daemon.process.wait(), 0)


unittest.main()
