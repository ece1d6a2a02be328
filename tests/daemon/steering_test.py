"""Settings, collections, runs and metrics."""
import json
import re
import signal
import unittest

import harrowd
from harrowd import MIB, SANITIZERS

GEN0_BUDGET = 'budget_bytes{generation="0"}'


def family(metrics, name):
    return [value for key, value in metrics.items() if key.startswith(name + "{")]


class Settings(harrowd.TestCase):
    def test_it_is_a_server_unless_told_otherwise(self):
        self.assertEqual(self.start().json("GET", "/v1/config")["Server"],
                         {"requested": True, "value": True, "origin": "program default"})
        self.assertFalse(self.start(HARROW_Server="false").json("GET", "/v1/config")["Server"]["value"])

    def test_a_patch_takes_effect_and_null_undoes_it(self):
        daemon = self.start(HARROW_Gen0Size="1MB")
        patch = '\ufeff{"gen0size": "2 MB", "System.GC.PauseGoal": 2.5, "LatencyMode": "batch", "Server": true}\r\n'
        settings = daemon.json("PATCH", "/v1/config", patch.encode())
        self.assertEqual(settings, daemon.json("GET", "/v1/config"))
        self.assertEqual(settings["Gen0Size"], {"requested": 2 * MIB, "value": 2 * MIB, "origin": "PATCH"})
        self.assertEqual([settings["PauseGoal"]["value"], settings["LatencyMode"]["value"]], [2.5, "Batch"])
        self.assertEqual(daemon.metrics()[GEN0_BUDGET], 4 * 2 * MIB)

        settings = daemon.json("PATCH", "/v1/config", {"Gen0Size": None, "LatencyMode": None})
        self.assertEqual(settings["Gen0Size"], {"requested": MIB, "value": MIB, "origin": "HARROW_Gen0Size"})
        self.assertEqual([settings["LatencyMode"]["requested"], settings["PauseGoal"]["value"]], [None, 2.5])
        self.assertEqual(daemon.metrics()[GEN0_BUDGET], 4 * MIB)

        daemon.json("PATCH", "/v1/config", {"Gen0Size": "auto", "Gen0MaxBudget": "512KB"})
        self.assertLessEqual(daemon.metrics()[GEN0_BUDGET], 2 * MIB)

    def test_no_comment_swallows_a_setting(self):
        daemon = self.start()
        for size, comment in enumerate([b"/** a **/", b"/***/", b'/* " */', b"// a\r"], 1):
            body = b'{%s "Gen0Size": "%dMB", /* b */\n"RetainVM": true}' % (comment, size)
            self.assertEqual(daemon.json("PATCH", "/v1/config", body)["Gen0Size"]["requested"], size * MIB)
        self.assertEqual(daemon.json("POST", "/v1/collect", b'{/***/ "generation": 1 /**/}')["generation"], 1)

    def test_a_bad_patch_names_its_cause_and_changes_nothing(self):
        daemon, log = self.start("--set=Gen0Size=1MB"), self.folder() / "log"
        before = daemon.json("GET", "/v1/config")
        self.assertEqual(before["Gen0Size"]["origin"], "--set")
        for change, words in [({"Server": False}, "Server cannot change without a restart"),
                              ({"EventLog": str(log)}, "EventLog cannot change without a restart"),
                              ({"Gen1Sise": "1MB"}, 'did you mean "Gen1Size"'),
                              ({"Gen1Sise": None}, 'did you mean "Gen1Size"'),
                              ({"Gen1Size": -1}, "Gen1Size cannot be"),
                              ({"Gen1Size": 10 ** 30}, "Gen1Size cannot be"),
                              ({"Gen1Size": "é" * 100}, "Gen1Size cannot be"),
                              ({"Gen1Size": ["1MB"]}, "one plain value"),
                              ({"Gen1Size": "1MB\0x"}, "one plain value"),
                              ({"Gen1MinBudget": "8MB", "Gen1MaxBudget": "4MB"}, "Gen1MaxBudget"),
                              ({"HeapHardLimit": "20MB"}, "4 heaps need")]:
            self.assert_refused(daemon.call("PATCH", "/v1/config", {"Gen0Size": "8MB", **change}), 400, words)
        for body in [b"", b"null", b"[]", b"{", b'{"Gen0Size": "8MB"} {}', b'{"Gen0Size": "8MB"}\0x', b"[" * 9999]:
            self.assert_refused(daemon.call("PATCH", "/v1/config", body), 400, "JSON object")
        self.assertEqual(daemon.json("GET", "/v1/config"), before)
        self.assertEqual(daemon.metrics()[GEN0_BUDGET], 4 * MIB)
        self.assertFalse(log.exists())

    def test_the_default_limit_can_be_lowered_while_a_run_allocates(self):
        for daemon in self.on_both_backends():
            daemon.json("POST", "/v1/runs", {"workload": "churn", "repeat": 1000}, 202)
            for limit in ["64MB", None, "none", "64MB"]:
                daemon.json("PATCH", "/v1/config", {"HeapHardLimit": limit})
            self.assertEqual(daemon.metrics()["limit_bytes"], 64 * MIB)
            self.assertEqual(daemon.json("GET", "/v1/runs/1")["state"], "running")

    def test_a_lower_limit_says_what_it_would_evict_and_evicts_nothing_if_refused(self):
        daemon = self.start("--set=Server=false")
        for key in range(30):
            daemon.call("PUT", f"/v1/cache/{key}", bytes(MIB))
        self.assertAlmostEqual(daemon.json("POST", "/v1/config/preview", {"HeapHardLimit": "50MB"})["evicted_bytes"],
                               10 * MIB, delta=MIB)
        if not SANITIZERS:
            daemon.json("POST", "/v1/runs", {"workload": "cache", "threads": 1, "repeat": 1000}, 202)
            harrowd.wait_until(lambda: daemon.metrics()['generation_bytes{generation="2"}'] > 100 * MIB)
            self.assert_refused(daemon.call("PATCH", "/v1/config", {"HeapHardLimit": "50MB"}), 400,
                                "no key was evicted")
        self.assertEqual(daemon.metrics()["cache_entries"], 30)

    def test_conditions_ranges_and_absolute_targets(self):
        daemon, only_new = self.start(), {"If-None-Match": "*"}
        self.assertEqual(daemon.call("PUT", "/v1/cache/k", b"first", only_new).status, 201)
        self.assert_refused(daemon.call("PUT", "/v1/cache/k", b"second", only_new), 412, "If-None-Match")
        self.assert_refused(daemon.call("PUT", "/v1/cache/k", b"x", {"Content-Range": "bytes 0-0/5"}), 400,
                            "Content-Range")
        self.assertEqual(daemon.call("GET", "HTTP://localhost:1/v1/cache/k", None, {"Host": "a.test"}).body, b"first")
        self.assert_refused(daemon.call("GET", "http://a.test/v1/cache/k", None, {"Host": "localhost"}), 403, "Host")
        self.assertEqual(daemon.metrics()["cache_bytes"], 128 + 6)

    @unittest.skipIf(SANITIZERS, "it takes minutes under a sanitizer")
    def test_the_table_shrinks_with_the_keys(self):
        daemon = self.start()
        for method in ["PUT", "DELETE"]:
            for start in range(0, 50000, 500):
                daemon.pipeline([(method, f"/v1/cache/{key}", b"") for key in range(start, start + 500)])
        self.assertLess(daemon.json("POST", "/v1/collect")["after_bytes"], 1024 * (24 + 8 * 8) + 10000)

    def test_sighup_reads_the_file_again_unless_it_is_bad(self):
        file = self.folder() / "gc.json"
        file.write_text('{"Gen0Size": "1MB"}')
        daemon = self.start("--config", file, "--set=Gen2Size=9MB")
        daemon.json("PATCH", "/v1/config", {"Gen1Size": "3MB"})
        for text, words in [('{"Gen0Size": "2MB",\n"Gen1Sise": 1}', "gc.json:2"), ('{"Gen0Size": "2', "gc.json:1"),
                            ('{"Gen0Size": "2MB", "HeapCount": 2}', "HeapCount cannot change")]:
            file.write_text(text)
            daemon.process.send_signal(signal.SIGHUP)
            self.assertIn(words, daemon.wait_for_log("old settings stay.*")[0])
            self.assertEqual(daemon.json("PATCH", "/v1/config", {})["Gen1Size"]["value"], 3 * MIB)
            self.assertEqual(daemon.metrics()[GEN0_BUDGET], 4 * MIB)

        file.write_text('{"Gen0Size": "2MB", "Gen2Size": "1MB"}')
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("reloaded")
        settings = daemon.json("GET", "/v1/config")
        self.assertEqual([settings[f"Gen{i}Size"]["requested"] for i in range(3)], [2 * MIB, None, 9 * MIB])
        self.assertEqual(daemon.metrics()[GEN0_BUDGET], 8 * MIB)
        daemon.json("PATCH", "/v1/config", {"Gen0Size": "3MB"})
        self.assertEqual(daemon.json("PATCH", "/v1/config", {"Gen0Size": None}), settings)


class Runs(harrowd.TestCase):
    def finish(self, daemon, location):
        harrowd.wait_until(lambda: daemon.json("GET", location)["state"] != "running")
        return daemon.json("GET", location)

    def test_a_run_gives_its_result(self):
        daemon = self.start()
        reply = daemon.call("POST", "/v1/runs", {"workload": "gcbench", "size": "small", "threads": 2})
        run = self.finish(daemon, reply.headers["Location"])
        self.assertEqual([run["id"], run["state"], run["progress"]], [json.loads(reply.body)["id"], "done", 1])
        self.assertTrue(run["result"]["checksum_verified"])
        self.assertEqual(daemon.json("DELETE", "/v1/runs/1"), run)

    def test_one_run_at_a_time_shows_progress_and_can_be_canceled(self):
        # Progress comes in thousandths, and a sanitizer makes each far longer.
        long_run = {"workload": "churn", "size": "small", "repeat": 100 if SANITIZERS else 1000,
                    "scale": 1 if SANITIZERS else 10}
        daemon = self.start()
        daemon.json("POST", "/v1/runs", long_run, 202)
        harrowd.wait_until(lambda: daemon.json("GET", "/v1/runs/1")["progress"] > 0)
        self.assert_refused(daemon.call("POST", "/v1/runs", long_run), 409, "run 1 is still going")
        daemon.json("DELETE", "/v1/runs/1")
        self.assertEqual(self.finish(daemon, "/v1/runs/1")["state"], "canceled")
        daemon.json("POST", "/v1/runs", {**long_run, "repeat": 1000, "scale": 10}, 202)  # SIGTERM must end this one
        self.assertEqual([run["id"] for run in daemon.json("GET", "/v1/runs")["runs"]], [2, 1])

    def test_a_collection_is_described_among_those_of_a_run(self):
        daemon = self.start("--set=Stress=20")
        daemon.json("POST", "/v1/runs", {"workload": "churn", "repeat": 1000}, 202)
        replies = daemon.pipeline([("POST", "/v1/collect", b"")] * (20 if SANITIZERS else 200))
        self.assertEqual({json.loads(body)["generation"] for _, body in replies}, {2})

    def test_bad_requests(self):
        daemon = self.start()
        for request, words in [({}, "needs a workload"), ({"workload": "tress"}, "trees"),
                               ({"workload": "x" * 300}, "under 256 bytes"),
                               ({"workload": "trees", "threads": 0}, '"threads" takes'),
                               ({"workload": "trees", "scale": "2"}, '"scale" takes'),
                               ({"workload": "trees", "size": "huge"}, '"size" takes'),
                               ({"workload": "trees", "output": "file"}, 'unknown key "output"')]:
            self.assert_refused(daemon.call("POST", "/v1/runs", request), 400, words)
        for name in ["0", "1", "x", "9" * 30]:
            self.assert_refused(daemon.call("GET", f"/v1/runs/{name}"), 404, "no such run")
        for request in [{"generation": 3}, {"generation": "1"}, {"compacting": 1}, {"now": True}]:
            self.assert_refused(daemon.call("POST", "/v1/collect", request), 400, "a collection takes")
        self.assert_refused(daemon.call("POST", "/v1/collect", {"generation": 0, "aggressive": True}), 400, "gen2")


class Metrics(harrowd.TestCase):
    def test_no_counter_falls(self):
        daemon, before = self.start(), {}
        for key in range(12):
            daemon.call(*(("PUT", f"/v1/cache/{key}", b"x") if key % 6 < 5 else ("POST", "/v1/collect")))
            now = daemon.metrics()
            self.assertEqual([name for name in before
                              if re.search("_total|^pause_seconds", name) and now[name] < before[name]], [])
            before = now

    def test_they_add_up_and_agree_with_the_event_log(self):
        log = self.folder() / "log"
        for daemon in self.on_both_backends(f"--set=EventLog={log}", "--set=Gen0Size=256KB"):
            for i in range(100):
                daemon.call("PUT", f"/v1/cache/{i}", bytes(40000 if i else MIB))
            daemon.json("POST", "/v1/collect", {"background": True}, 202)
            self.assertEqual(daemon.json("POST", "/v1/collect", {"generation": 1})["generation"], 1)
            daemon.json("POST", "/v1/collect")
            metrics = daemon.metrics()
            daemon.process.terminate()
            daemon.process.wait()

            # The timer may have collected the idle heap since.
            count = int(sum(family(metrics, "collections_total")))
            events = [json.loads(line) for line in log.read_text().splitlines()][:count]
            log.unlink()
            pauses = [pause["pause_ms"] / 1000 for event in events for pause in event["pauses"]]
            self.assertEqual(metrics["pause_seconds_count"], len(pauses))
            self.assertAlmostEqual(metrics["pause_seconds_sum"], sum(pauses), delta=1e-6 * len(pauses))
            self.assertGreater(metrics["stall_max_seconds"], 0)
            self.assertGreater(metrics["cpu_seconds_total"], 0)
            buckets = {float(key.split('"')[1]): value for key, value in metrics.items() if "_bucket{" in key}
            self.assertEqual(buckets[float("inf")], len(pauses))
            for bound, within in buckets.items():
                self.assertLessEqual(sum(pause < bound - 1e-6 for pause in pauses), within)
                self.assertGreaterEqual(sum(pause < bound + 1e-6 for pause in pauses), within)
            for generation, reason in [(0, "gen0_budget"), (1, "induced"), (2, "induced")]:
                logged = sum((event["generation"], event["reason"]) == (generation, reason) for event in events)
                self.assertEqual(metrics[f'collections_total{{generation="{generation}",reason="{reason}"}}'], logged)
                self.assertGreater(logged, 0)

            self.assertAlmostEqual(sum(family(metrics, "heap_live_bytes")), 99 * 40000 + MIB, delta=100000)
            self.assertAlmostEqual(metrics['heap_live_bytes{heap="shared"}'], MIB, delta=1000)
            for live, committed, resident in zip(*(family(metrics, f"heap_{kind}_bytes")
                                                   for kind in ["live", "committed", "resident"])):
                self.assertTrue(live <= resident <= committed, (live, resident, committed))


unittest.main()
