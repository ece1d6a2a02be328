"""Other processes, seen and steered through the daemon, and the memory budget."""
import unittest

import subjects
from harrowd import MIB, wait_until


class Processes(subjects.TestCase):
    def test_routes_and_metrics(self):
        daemon, pid = self.start(**self.variables), self.subject().pid
        base = f"/v1/processes/{pid}"
        self.assertEqual([status["pid"] for status in daemon.json("GET", "/v1/processes")["processes"]], [pid])
        settings = daemon.json("PATCH", f"{base}/config", {"Gen0Size": "2MB"})
        self.assertEqual(settings, daemon.json("GET", f"{base}/config"))
        self.assertEqual(settings, self.ask("config", "--pid", pid))
        self.assertEqual(daemon.json("POST", f"{base}/collect", {"generation": 1})["generation"], 1)
        metrics = daemon.metrics()
        self.assertEqual(metrics[f'process_budget_bytes{{pid="{pid}",generation="0"}}'], 2 * MIB)
        self.assertGreater(metrics[f'process_collections_total{{pid="{pid}",generation="1"}}'], 0)
        self.assert_refused(daemon.call("PATCH", f"{base}/config", {"EventLog": "x"}), 400, "restart")
        self.assert_refused(daemon.call("POST", f"{base}/collect", {"now": 1}), 400, "a collection takes")
        for name in ["1", "x", "9" * 30, f"{pid}x"]:
            self.assert_refused(daemon.call("GET", f"/v1/processes/{name}/config"), 404, "no process")

    def test_null_brings_back_the_limit_that_a_process_started_with(self):
        daemon, pid = self.start(**self.variables), self.subject(HARROW_HeapHardLimit="64MB").pid
        for limit in ["128MB", None]:
            settings = daemon.json("PATCH", f"/v1/processes/{pid}/config", {"HeapHardLimit": limit})
        self.assertEqual(settings["HeapHardLimit"],
                         {"requested": 64 * MIB, "value": 64 * MIB, "origin": "HARROW_HeapHardLimit"})

    def test_the_budget_favours_the_busy_and_lapses_with_the_daemon(self):
        busy, idle = self.subject("4", "busy").pid, self.subject("4").pid

        def shares():
            statuses = self.statuses()
            return [statuses[pid]["soft_limit_bytes"] for pid in [busy, idle]]

        with self.start("--memory-budget=200MB", **self.variables):
            wait_until(lambda: 0 < 2 * (now := shares())[1] < now[0] and abs(sum(now) - 200 * MIB) < 10 * MIB)
            self.assertIn("--memory-budget", self.ask("config", "--pid", idle)["notes"][-1])
        wait_until(lambda: shares() == [0, 0])

    def test_each_share_is_a_metric_for_as_long_as_its_process_lives(self):
        def shares(daemon):
            return {int(name.split('"')[1]): value for name, value in daemon.metrics().items()
                    if name.startswith("process_share_bytes{")}

        # The first one's own soft limit is lower than its share.
        first, second = self.subject(HARROW_HeapSoftLimit="32MB"), self.subject()
        daemon = self.start("--memory-budget=200MB", **self.variables)
        both = wait_until(lambda: len(now := shares(daemon)) == 2 and now)
        self.assertEqual(set(both), {first.pid, second.pid})
        self.assertAlmostEqual(sum(both.values()), daemon.metrics()["memory_budget_bytes"], delta=2)
        self.assertEqual(shares(self.start(**self.variables)), {})
        subjects.stop(first)
        second.kill()
        wait_until(lambda: shares(daemon).get(first.pid, 0) >= 200 * MIB - 1)
        self.assertEqual(set(shares(daemon)), {first.pid})

    def test_live_data_over_the_budget_is_reported_and_fails_nobody(self):
        daemon, subject = self.start("--memory-budget=16MB", **self.variables), self.subject("24")
        self.harrow("collect", subject.pid)
        daemon.wait_for_log("exceeds the memory budget of 16 MiB")
        wait_until(lambda: self.statuses()[subject.pid]["soft_limit_bytes"] > 24 * MIB)


unittest.main()
