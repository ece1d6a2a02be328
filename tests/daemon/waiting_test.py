"""A request that waits holds up no other connection, and only so many wait.

Each daemon has one request thread, so every connection would be held up by one that waited on it."""
import json
import select
import signal
import socket
import unittest

import subjects
from harrowd import read_reply, wait_until

FOR_ONE, FOR_PROCESSES = 32, 128


def answered(connections):
    return select.select(connections, [], [], 0)[0]


class Waiting(subjects.TestCase):
    def start(self, *options, **keywords):
        return super().start("--threads=1", *options, **{**self.variables, **keywords})

    def stopped_subject(self):
        subjects.stop(subject := self.subject())
        return subject

    def silent_sockets(self, count):
        """To the daemon they are stopped programs. Returns their folder too."""
        folder, sockets = self.folder(), {}
        for pid in range(10 ** 8, 10 ** 8 + count):
            sockets[pid] = self.enterContext(socket.socket(socket.AF_UNIX))
            sockets[pid].bind(f"{folder}/{pid}.sock")
            sockets[pid].listen()
        return folder, sockets

    def send(self, daemon, method, path, body=""):
        connection = self.enterContext(daemon.connect())
        connection.sendall(
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        return connection

    def assert_too_many(self, reply):
        self.assert_refused(reply, 429, "too many requests that wait")
        self.assertEqual(reply.headers["Retry-After"], "1")

    def fill_places(self, daemon, *request):
        """Sends one too many. Its refusal shows that the others, which are returned, are waiting."""
        connections = [self.send(daemon, *request) for _ in range(FOR_ONE + 1)]
        [refused] = select.select(connections, [], [])[0]
        self.assert_too_many(read_reply(refused))
        refused.close()
        connections.remove(refused)
        return connections

    def assert_serves(self, daemon):
        steps = [("GET", "/healthz", 200), ("PUT", "/v1/cache/k", 201), ("DELETE", "/v1/cache/k", 204),
                 ("GET", "/", 200), ("GET", "/v1/runs", 200)]
        self.assertEqual([(method, path, daemon.call(method, path).status) for method, path, _ in steps], steps)

    def test_a_stopped_program_holds_up_only_its_own_requests(self):
        stopped, other = self.stopped_subject(), self.subject()
        daemon, base = self.start("--memory-budget=200MB"), f"/v1/processes/{stopped.pid}"
        waiting = self.fill_places(daemon, "POST", f"{base}/collect")
        self.assert_too_many(daemon.call("GET", f"{base}/config"))
        self.assert_too_many(daemon.call("PATCH", f"{base}/config", {}))
        self.assert_serves(daemon)
        daemon.json("POST", "/v1/collect")
        daemon.json("POST", f"/v1/processes/{other.pid}/collect")
        self.assertEqual(daemon.metrics()[f'process_up{{pid="{stopped.pid}"}}'], 0)
        self.assertEqual(answered(waiting), [])

        stopped.send_signal(signal.SIGCONT)
        self.assertEqual([read_reply(connection).status for connection in waiting], [200] * FOR_ONE)
        daemon.json("GET", f"{base}/config")

    def test_the_requests_to_all_processes_are_bounded_together(self):
        folder, sockets = self.silent_sockets(FOR_PROCESSES // FOR_ONE + 1)
        daemon, (last, *others) = self.start(HARROW_ControlDirectory=folder), sockets
        waiting = [each for pid in others for each in self.fill_places(daemon, "POST", f"/v1/processes/{pid}/collect")]
        self.assert_too_many(daemon.call("POST", f"/v1/processes/{last}/collect"))
        self.assert_serves(daemon)
        daemon.json("GET", "/v1/config")
        daemon.json("GET", "/v1/processes")
        self.assertEqual(answered(waiting), [])
        for each in sockets.values():
            each.close()

    def test_a_survey_of_stopped_programs_holds_up_nobody(self):
        for path in ["/metrics", "/v1/processes"]:
            folder, sockets = self.silent_sockets(640)  # ten waits, for 64 each
            daemon = self.start(HARROW_ControlDirectory=folder)
            waiting = self.send(daemon, "GET", path)
            select.select([sockets[min(sockets)]], [], [])
            self.assert_serves(daemon)
            self.assertEqual(answered([waiting]), [])
            for each in sockets.values():
                each.close()
            self.assertEqual(read_reply(waiting).status, 200)

    def test_work_on_its_own_heap_holds_up_nobody(self):
        daemon = self.start()
        daemon.json("POST", "/v1/runs", {"workload": "churn", "threads": 1, "repeat": 1000}, 202)
        with daemon.log_held():  # a change is logged before it is answered
            waiting = self.fill_places(daemon, "PATCH", "/v1/config", '{"HeapHardLimit": "256MB"}')
            for method, path in [("POST", "/v1/collect"), ("GET", "/v1/config"), ("POST", "/v1/config/preview")]:
                self.assert_too_many(daemon.call(method, path))
            daemon.json("DELETE", "/v1/runs/1")
            self.assert_serves(daemon)
            self.assertEqual(answered(waiting), [])
        self.assertEqual([read_reply(connection).status for connection in waiting], [200] * FOR_ONE)

    def test_clients_that_hang_up_give_their_places_back(self):
        daemon, stopped = self.start(), self.stopped_subject()
        for connection in self.fill_places(daemon, "POST", f"/v1/processes/{stopped.pid}/collect"):
            connection.close()
        stopped.send_signal(signal.SIGCONT)
        wait_until(lambda: daemon.metrics()["http_connections"] == 1)
        daemon.json("GET", f"/v1/processes/{stopped.pid}/config")

    def test_a_client_that_has_finished_sending_is_answered(self):
        daemon, stopped = self.start(), self.stopped_subject()
        waiting = self.fill_places(daemon, "POST", f"/v1/processes/{stopped.pid}/collect")
        for connection in waiting:
            connection.shutdown(socket.SHUT_WR)
        stopped.send_signal(signal.SIGCONT)
        self.assertEqual([json.loads(read_reply(connection).body)["generation"] for connection in waiting],
                         [2] * FOR_ONE)

    def test_a_wait_in_vain_outlasts_the_idle_timeout_and_the_drain(self):
        path = f"/v1/processes/{self.stopped_subject().pid}/collect"
        impatient, leaving = self.start("--idle-timeout=1s"), self.start()
        waiting = [self.send(impatient, "POST", path), *self.fill_places(leaving, "POST", path)]
        leaving.process.terminate()
        for connection in waiting:
            self.assert_refused(read_reply(connection), 504, "does not answer")
        self.assertEqual(leaving.process.wait(), 0)


unittest.main()
