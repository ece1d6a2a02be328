"""Prometheus's own checker accepts the metrics."""
import subprocess
import unittest

import subjects


class Promtool(subjects.TestCase):
    def test_check_metrics(self):
        self.subject()
        for daemon in self.on_both_backends(f"--set=ControlDirectory={self.sockets}", "--memory-budget=1GB"):
            daemon.json("POST", "/v1/collect")
            text = daemon.call("GET", "/metrics").body
            self.assertRegex(text, rb'harrow_jemalloc_bytes{kind="allocated"} [1-9]')
            subprocess.run(["promtool", "check", "metrics"], input=text, check=True)


unittest.main()
