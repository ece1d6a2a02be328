"""The dashboard's share of time paused, when a pause is longer than the interval in which it is counted."""
import re
import signal
import unittest

import dashboard
import subjects
from harrowd import wait_until


class Pauses(dashboard.TestCase):
    def paused(self):
        return [share for share in self.series("Time held up", "paused") if share is not None]

    def test_a_long_pause_fills_the_intervals_that_it_lasted_by_the_heaps_clock(self):
        proxy = self.proxy(self.start())
        readings = [(10, 0), (20, 1), (30, 2), (40, 2), (50, 25), (70, 30)]  # seconds of age, and of pauses

        def rewrite(text):
            age, pauses = readings.pop(0) if readings else (70, 30)
            text = re.sub(r"(?m)^harrow_(uptime_seconds|pause_seconds_sum) .*\n", "", text)
            return f"{text}harrow_uptime_seconds {age}\nharrow_pause_seconds_sum {pauses}\n"
        proxy.rewrite_metrics = rewrite
        self.open(proxy.url)
        wait_until(lambda: len(self.paused()) >= 5)
        self.assertEqual(self.paused(), [10, 40, 100, 100, 25])

    def test_a_program_that_is_stuck_in_a_pause_was_paused_all_the_while(self):
        subject = self.subject("8")
        self.open(self.start().url)
        self.choose(subject.pid)
        subjects.tell(subject, "stick")
        # Only the collection for a lower limit waits for a thread however long it takes.
        self.launch(subjects.BUILD / "bin/harrow", "set", str(subject.pid), "HeapHardLimit=4MB")
        subjects.tell(subject, "notice")
        enough = len(self.paused()) + 5
        wait_until(lambda: len(self.paused()) >= enough)
        subjects.tell(subject, "")
        wait_until(lambda: max(self.paused()) >= 100)
        self.assertEqual(max(self.paused()), 100)
        self.assertGreaterEqual(self.paused().count(100), 2)

    def test_a_daemon_that_is_stopped_in_a_pause_is_never_paused_for_over_all_of_the_time(self):
        daemon = self.start("--set=Server=false")
        proxy = self.proxy(daemon)
        self.open(proxy.url)
        self.addCleanup(daemon.process.send_signal, signal.SIGCONT)
        # Few of its moments are outside a pause. The page gives up after 3 s, so the length tells if this one was.
        while daemon.metrics()["pause_max_seconds"] < 3:
            request = {"workload": "fullgc-graph", "size": "small", "scale": 60, "repeat": 1000}
            run = f"/v1/runs/{daemon.json('POST', '/v1/runs', request, 202)['id']}"
            wait_until(lambda run=run: daemon.json("GET", run)["progress"] > 0.02)  # past building the graphs
            daemon.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: "does not answer" in self.text("#pulse"))
            proxy.is_asked.clear()
            proxy.is_asked.wait()  # so that a reading is taken before the pause ends and is counted
            daemon.process.send_signal(signal.SIGCONT)
            wait_until(lambda run=run: daemon.json("DELETE", run)["state"] != "running")
            self.let_it_poll()
        self.assertLessEqual(max(self.paused()), 100)
        self.assertLessEqual(float(self.figure("Paused").removesuffix("%")), 100)


unittest.main()
