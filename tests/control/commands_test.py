"""The commands that see and steer a running process, and the socket behind them."""
import collections
import contextlib
import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import unittest

import subjects
from harrowd import MIB, SANITIZERS, wait_until
from subjects import BUILD, tell


def read_snapshot(path):
    """Gives each node's name, and the nodes that refer to each."""
    snapshot = json.loads(path.read_text())
    nodes, edges, header = snapshot["nodes"], snapshot["edges"], snapshot["snapshot"]
    assert (len(nodes), len(edges)) == (7 * header["node_count"], 3 * header["edge_count"])
    assert len(set(nodes[2::7])) == header["node_count"] and sum(nodes[4::7]) == header["edge_count"]
    retainers, targets = collections.defaultdict(list), iter(edges[2::3])
    for node, count in enumerate(nodes[4::7]):
        for _ in range(count):
            retainers[next(targets) // 7].append(node)
    return [snapshot["strings"][index] for index in nodes[1::7]], retainers


class Commands(subjects.TestCase):
    def test_a_busy_program_is_listed_retuned_collected_and_followed(self):
        for server, backend in [("false", "workstation"), ("true", "server")]:
            pid = self.subject("4", "busy", HARROW_Server=server, HWLOC_SYNTHETIC="core:2 pu:1").pid
            self.assertEqual(self.statuses()[pid]["backend"], backend)
            self.assertRegex(self.harrow("ps"), rf"{pid} {backend}.*control_subject 4 busy")
            settings = self.ask("set", pid, "gen0size=1 MB", "PauseGoal=7ms")
            self.assertEqual(settings, self.ask("config", "--pid", pid))
            self.assertEqual([settings["Gen0Size"]["value"], settings["PauseGoal"]["value"]], [MIB, 7])
            status = self.statuses()[pid]
            self.assertLessEqual(status["budget_bytes"][0], 2 * MIB)
            self.assertRegex(self.harrow("set", pid, "Gen0Size="), r"Gen0Size +- ")
            self.assertGreater(self.ask("collect", pid)["gen_collections"][2], status["gen_collections"][2])
            log = self.launch(BUILD / "bin/harrow", "log", str(pid))
            first, second = (json.loads(log.stdout.readline())["index"] for _ in range(2))
            self.assertEqual(second, first + 1)
            self.assertEqual(self.ask("report", "--pid", pid)["results"][0]["backend"], backend)
            self.assertIn("Session", self.harrow("histogram", pid))
            os.kill(pid, signal.SIGKILL)
            log.communicate()
            self.assertEqual(log.returncode, 0)

    def test_an_empty_value_brings_back_the_one_of_the_start(self):
        pid = self.subject(HARROW_HeapHardLimit="64MB", HARROW_LatencyMode="Batch", HARROW_Verify="true").pid
        at_start = self.ask("config", "--pid", pid)
        self.assertEqual(at_start["HeapHardLimit"]["origin"], "HARROW_HeapHardLimit")
        for changes in [[], ["HeapHardLimit=none", "LatencyMode=Interactive", "Gen0Size=1MB"], ["HeapHardLimit=99MB"]]:
            self.harrow("set", pid, "Verify=true", *changes)
            self.assertEqual(self.ask("set", pid, "HeapHardLimit=", "LatencyMode=", "Gen0Size=", "Verify="), at_start)
            self.assertEqual(self.statuses()[pid]["limit_bytes"], 64 * MIB)

    def test_top_shows_rates(self):
        pid = self.subject().pid
        self.assertRegex(self.harrow("top", pid, "--seconds=1"), rf"(?s){pid} .* - .*{pid} .* 0\.0 +0\.0 ")

    def test_a_bad_change_names_its_cause_and_changes_nothing(self):
        pid = self.subject().pid
        before = self.ask("config", "--pid", pid)
        for change, words in [("Server=true", "restart"), ("EventLog=x", "restart"), ("ControlDirectory=x", "restart"),
                              ("Gen1Sise=1MB", "Gen1Size"), ("Gen1Size=64XB", "64XB"), ("Gen1Size", "Name=Value")]:
            self.assertIn(words, self.harrow("set", pid, "Gen0Size=2MB", change, status=2))
        self.assertEqual(self.ask("config", "--pid", pid), before)
        self.assertIn("not a process id", self.harrow("collect", "1x", status=2))
        self.assertIn("Control=true", self.harrow("collect", os.getpid(), status=1))

    def test_a_mode_that_the_program_chose_is_shown_and_can_be_undone(self):
        subject = self.subject()
        tell(subject, "batch")
        self.assertEqual(self.ask("config", "--pid", subject.pid)["LatencyMode"]["value"], "Batch")
        self.assertEqual(self.ask("set", subject.pid, "LatencyMode=Interactive")["LatencyMode"]["value"], "Interactive")

    def test_a_leak_is_counted_and_traced_to_its_root(self):
        subject, outside, inside = self.subject(), self.folder() / "a.heapsnapshot", self.folder() / "b.heapsnapshot"
        self.assertIn({"name": "Session", "count": 12345, "bytes": 12345 * 24, "outside_bytes": 0},
                      self.ask("histogram", subject.pid)["types"])
        self.assertIn('<b>" [2J ?\n', self.harrow("histogram", subject.pid))
        self.harrow("snapshot", subject.pid, "-o", outside)
        self.assertEqual(tell(subject, inside), f"{subject.pid}\n")
        self.assertIn("cannot write", tell(subject, "/dev/full"))
        for names, retainers in map(read_snapshot, [outside, inside]):
            self.assertEqual(names.count("Session"), 12345)
            node = names.index("Session")
            while names[node] == "Session":
                [node] = retainers[node]
            self.assertEqual([names[node], names[retainers[node][0]]], ["Registry", "(Global roots)"])
            self.assertEqual(names[retainers[names.index('<b>"\033[2J\x9b?')][0]], "(Strong handles)")

    def test_outside_memory_is_counted_with_its_owners(self):
        subject, path = self.subject(), self.folder() / "a.heapsnapshot"
        self.assertNotIn("(other", self.harrow("histogram", subject.pid))
        tell(subject, "own")
        self.assertEqual(self.ask("histogram", subject.pid)["types"][:2],
                         [{"name": "Image", "count": 1, "bytes": 32, "outside_bytes": 30000000},
                          {"name": "(other outside memory)", "count": 0, "bytes": 0, "outside_bytes": 20000000}])
        self.assertRegex(self.harrow("histogram", subject.pid),
                         r"outside bytes +objects +type\n +32 +30000000 +1  Image\n")
        tell(subject, path)
        self.assertEqual(max(json.loads(path.read_text())["nodes"][3::7]), 30000032)

    @unittest.skipIf("thread" in SANITIZERS, "ThreadSanitizer allows no new thread after a fork")
    def test_it_comes_back_after_a_fork(self):
        subject = self.subject()
        child = int(tell(subject, "fork"))
        subject.wait()
        wait_until(lambda: list(self.statuses()) == [child])
        self.assertEqual(self.ask("collect", child)["generation"], 2)
        subject.stdin.close()
        wait_until(lambda: not list(self.sockets.iterdir()))


class Socket(subjects.TestCase):
    def connect(self, pid):
        connection = self.enterContext(socket.socket(socket.AF_UNIX))
        with contextlib.chdir(self.sockets):
            connection.connect(f"{pid}.sock")
        return connection

    def request(self, pid, name, files=(), **arguments):
        connection = self.connect(pid)
        line = json.dumps({"protocol": 1, "request": name, "arguments": arguments}).encode() + b"\r\n"
        socket.send_fds(connection, [line], files)
        return self.enterContext(connection.makefile())

    def test_it_answers_while_a_pause_is_stuck(self):
        subject = self.subject()
        tell(subject, "stick")
        collection = self.request(subject.pid, "collect")
        tell(subject, "notice")
        self.assertIn("does not answer", self.harrow("set", subject.pid, "Gen0Size=1MB", "--timeout=1", status=1))
        self.assertIn("backend", self.statuses()[subject.pid])
        self.assertIn("Gen0Size", self.ask("config", "--pid", subject.pid))
        tell(subject, "")
        self.assertEqual(json.loads(collection.readline())["generation"], 2)

    def test_a_collection_gives_up_on_a_thread_that_never_stops(self):
        subject = self.subject()
        tell(subject, "stick")
        self.assertIn("no safepoint", self.harrow("collect", subject.pid, status=1))

    def test_bad_clients_hold_up_nobody(self):
        pid = self.subject("1", "busy", HARROW_Gen0Size="64KB").pid
        for _ in range(100):
            self.connect(pid).send(b'{"proto')
        self.request(pid, "log")  # and never reads
        for text, words in [(b"[]\n", "JSON object"), (b'{"protocol": 2}\n', "protocol"), (b"x" * 65536, "64 KiB"),
                            (b'{"protocol": 1, "request": "\xff"}\n', "no request"), (b"[" * 999 + b"\n", "deep")]:
            connection = self.connect(pid)
            connection.sendall(text)
            self.assertIn(words, json.loads(connection.recv(4096))["error"])
        for files in [[], os.pipe()]:
            self.assertIn("regular file", self.request(pid, "snapshot", files).readline())
        count = self.ask("collect", pid)["gen_collections"][0]
        wait_until(lambda: self.statuses()[pid]["gen_collections"][0] > count + (10 if SANITIZERS else 2000))

    def test_no_comment_swallows_a_setting(self):
        connection = self.connect(self.subject().pid)
        connection.sendall(b'{"protocol": 1, "request": "set", "arguments": {/** a **/ "Gen0Size": "1MB" /**/}}\n')
        with connection.makefile() as reply:
            self.assertEqual(json.loads(reply.readline())["settings"]["Gen0Size"]["requested"], MIB)

    def test_a_lease_lapses(self):
        pid = self.subject(HARROW_HeapSoftLimit="100MB").pid
        for bytes_, ms, limit in [(50 * MIB, 60000, 50 * MIB), (50 * MIB, 1, 100 * MIB)]:
            self.request(pid, "lease", bytes=bytes_, ms=ms).readline()
            wait_until(lambda limit=limit: self.statuses()[pid]["soft_limit_bytes"] == limit)

    def test_a_stopped_process_is_listed_and_a_dead_one_is_cleared(self):
        stopped, killed, ended = self.subject(), self.subject(), self.subject()
        stopped.send_signal(signal.SIGSTOP)
        os.waitpid(stopped.pid, os.WUNTRACED)
        killed.kill()
        ended.stdin.close()
        self.assertEqual([killed.wait(), ended.wait()], [-signal.SIGKILL, 0])
        self.assertEqual(len(list(self.sockets.iterdir())), 2)
        self.assertEqual(self.statuses(),
                         {stopped.pid: {"pid": stopped.pid, "error": f"process {stopped.pid} does not answer"}})
        [path] = self.sockets.iterdir()
        self.assertEqual([self.sockets.stat().st_mode & 0o777, path.stat().st_mode & 0o777], [0o700, 0o600])

    def test_the_kernel_lists_the_socket_by_its_real_path(self):
        folder = self.folder().resolve()
        (folder / "link").symlink_to(folder)
        pid = self.subject(HARROW_ControlDirectory=f"{folder}/link/./sockets").pid
        self.assertIn(f" {folder}/sockets/{pid}.sock\n", pathlib.Path("/proc/net/unix").read_text(errors="replace"))

    @unittest.skipUnless(shutil.which("systemd-tmpfiles"), "systemd-tmpfiles is not installed")
    def test_systemd_tmpfiles_spares_the_socket_and_its_folder(self):
        top, rules = self.sockets.parent, self.folder() / "rules.conf"
        rules.write_text(f"e {top} - - - 0\n")  # everything in it is old enough
        for folder in [top / "short", self.sockets]:
            self.variables["HARROW_ControlDirectory"] = str(folder)
            pid = self.subject().pid
            (folder / "litter").touch()
            subprocess.run(["systemd-tmpfiles", "--clean", rules], check=True)
            self.assertEqual([path.name for path in folder.iterdir()], [f"{pid}.sock"])
            self.assertIn("backend", self.statuses()[pid])

    def test_a_socket_that_does_not_listen_yet_is_not_cleared(self):
        self.sockets.mkdir(0o700)
        with socket.socket(socket.AF_UNIX) as listener, contextlib.chdir(self.sockets):
            listener.bind(f"{os.getpid()}.sock")
            self.assertEqual(self.statuses(), {})
            [path] = self.sockets.iterdir()
            path.chmod(0o1600)  # as if it had listened, and the process id were now another's
            self.assertEqual([self.statuses(), path.exists()], [{}, False])

    def test_a_folder_that_others_can_write_is_not_used(self):
        self.sockets.mkdir()
        self.sockets.chmod(0o777)
        self.assertIn("written by other users", self.subject().stderr.readline())
        self.assertEqual(list(self.sockets.iterdir()), [])
        self.assertIn("written by other users", self.harrow("ps", status=1))


unittest.main()
