"""The cache: what was stored comes back, until there is no room for it."""
import concurrent.futures
import random
import unittest
import urllib.parse

import harrowd
from harrowd import MIB, SANITIZERS, SERVER, WORKSTATION


def path_of(key):
    return "/v1/cache/" + urllib.parse.quote(key, safe="")


def batches_of(items):
    return [items[i:i + 200] for i in range(0, len(items), 200)]


class Cache(harrowd.TestCase):
    def test_put_get_and_delete(self):
        daemon = self.start()
        steps = [("GET", None, 404), ("PUT", b"one", 201), ("PUT", b"", 204), ("GET", None, 200),
                 ("DELETE", None, 204), ("DELETE", None, 404), ("GET", None, 404)]
        self.assertEqual([daemon.call(method, "/v1/cache/k", body).status for method, body, _ in steps],
                         [status for *_, status in steps])

    def test_keys_and_values_hold_any_bytes(self):
        daemon = self.start()
        keys = [b"a", b"A", b"a\0", b"a\0b", b"a/b", b"a b", b"a+b", b"a%20b", b"..", b"\xff" * 1024]
        values = {key: key + bytes(range(256)) for key in keys} | {b"big": random.Random(1).randbytes(16 * MIB)}
        for key, value in values.items():
            self.assertEqual(daemon.call("PUT", path_of(key), value).status, 201, key)
        daemon.json("POST", "/v1/collect", {"aggressive": True})
        for key, value in values.items():
            self.assertTrue(daemon.call("GET", path_of(key)).body == value, key)
        self.assertEqual(daemon.call("GET", "/v1/cache/a/b?ignored").body, values[b"a/b"])
        head = daemon.call("HEAD", "/v1/cache/a")
        self.assertEqual((head.body, head.headers["Content-Length"]), (b"", "257"))

    def test_clients_agree_with_a_model_while_the_heap_is_collected_and_retuned(self):
        def use(daemon, seed):
            chance, model = random.Random(seed), {}
            for batch in range(10):
                requests, statuses = [], []
                for _ in range(150):
                    path = f"/v1/cache/{seed}-{chance.randrange(2000)}"
                    if chance.random() < 0.8:
                        statuses.append(204 if path in model else 201)
                        model[path] = chance.randbytes(chance.choice([0, 9, 700, 5000] * 40 + [140000]))
                        requests.append(("PUT", path, model[path]))
                    else:
                        statuses.append(404 if model.pop(path, None) is None else 204)
                        requests.append(("DELETE", path, b""))
                self.assertEqual([status for status, _ in daemon.pipeline(requests)], statuses)
                if batch % 4 == seed:
                    daemon.call("POST", "/v1/collect", {"background" if batch % 2 else "compacting": True})
                    daemon.json("PATCH", "/v1/config", {"Gen0Size": chance.choice(["256KB", "1MB"]),
                                                        "HeapHardLimit": chance.choice(["256MB", "1GB"])})
                    daemon.metrics()
            for paths in batches_of(list(model)):
                self.assertTrue(daemon.pipeline([("GET", path, b"") for path in paths]) ==
                                [(200, model[path]) for path in paths])
            return len(model)

        # Otherwise so small a heap is not collected in the background.
        for daemon in self.on_both_backends("--set=LatencyMode=SustainedLowLatency", "--set=Verify=true",
                                            "--set=Gen0Size=256KB", "--threads=4"):
            with concurrent.futures.ThreadPoolExecutor(4) as pool:
                kept = sum(pool.map(use, [daemon] * 4, range(4)))
            metrics = daemon.metrics()
            self.assertEqual(metrics["cache_entries"], kept)
            # A blocking collection may have cut each of those cycles short.
            daemon.json("POST", "/v1/collect", {"background": True}, 202)
            harrowd.wait_until(lambda: daemon.metrics()["background_collections_total"] > 0)

    def test_a_collection_at_each_allocation_loses_nothing(self):
        daemon = self.start("--set=Server=false", "--set=Stress=1", "--set=Verify=true")
        values = {f"/v1/cache/{i}": bytes([i]) * 99 for i in range(12)}
        daemon.pipeline([("PUT", path, value) for path, value in values.items()])
        self.assertEqual(daemon.pipeline([("GET", path, b"") for path in values]),
                         [(200, value) for value in values.values()])

    def test_a_value_that_moves_while_it_is_read_comes_whole(self):
        # It is copied in two pieces with a safepoint between, and the run's collections come all the time.
        daemon = self.start("--set=Server=false", "--set=Verify=true", "--set=LOHThreshold=256KB", "--set=Stress=20")
        daemon.json("POST", "/v1/runs", {"workload": "churn", "threads": 1, "repeat": 1000}, 202)
        value = random.Random(1).randbytes(250000)
        for _ in range(4 if SANITIZERS else 30):
            with daemon.client() as client:
                daemon.call("PUT", "/v1/cache/k", value, client=client)
                self.assertTrue(daemon.call("GET", "/v1/cache/k", client=client).body == value)

    def test_a_full_cache_evicts_what_is_not_used(self):
        daemon = self.start("--cache-size=1MB")
        with daemon.client() as client:
            for i in range(1000):
                self.assertEqual(daemon.call("PUT", f"/v1/cache/{i}", bytes(4000), client=client).status, 201)
                if i == 300:  # the hand has been round once
                    daemon.call("PUT", "/v1/cache/favourite", b"x", client=client)
                if i >= 300:
                    self.assertEqual(daemon.call("GET", "/v1/cache/favourite", client=client).status, 200)
        metrics = daemon.metrics()
        self.assertTrue(0.9 * MIB < metrics["cache_bytes"] <= MIB)
        self.assertEqual(metrics["cache_entries"] + metrics["cache_evictions_total"], 1001)
        self.assertEqual([daemon.call("GET", f"/v1/cache/{i}").status for i in (0, 999)], [404, 200])
        self.assert_refused(daemon.call("PUT", "/v1/cache/999", bytes(MIB)), 503, "--cache-size")
        self.assertEqual(daemon.call("GET", "/v1/cache/999").body, bytes(4000))

    def test_replacing_a_value_needs_room_only_for_its_growth(self):
        daemon = self.start("--cache-size=16MB")
        for i in range(100):
            daemon.call("PUT", f"/v1/cache/{i}", b"x")
        self.assertEqual([daemon.call("PUT", "/v1/cache/large", bytes(size * MIB)).status for size in (9, 9, 12, 10)],
                         [201, 204, 204, 204])
        metrics = daemon.metrics()
        self.assertEqual((metrics["cache_entries"], metrics["cache_evictions_total"]), (101, 0))
        self.assertTrue(10 * MIB < metrics["cache_bytes"] < 10.1 * MIB)

    def test_a_value_gives_way_to_its_successor_in_a_full_heap(self):
        daemon = self.start("--set=HeapHardLimit=16MB")
        for fill in range(3):
            self.assertIn(daemon.call("PUT", "/v1/cache/large", bytes([fill]) * 6 * MIB).status, (201, 204))
        self.assertTrue(daemon.call("GET", "/v1/cache/large").body == bytes([2]) * 6 * MIB)

    def test_the_cache_keeps_under_the_limit_and_makes_way_for_a_lower_one(self):
        for daemon in self.on_both_backends("--set=HeapHardLimit=160MB", under_tsan=[SERVER]):
            for i in range(70):
                self.assertEqual(daemon.call("PUT", f"/v1/cache/{i}", bytes([i]) * MIB).status, 201)
            self.assertTrue(60 * MIB < daemon.metrics()["cache_bytes"] <= 64 * MIB)
            daemon.json("PATCH", "/v1/config", {"HeapHardLimit": "64MB"})
            metrics = daemon.metrics()
            self.assertTrue(20 * MIB < metrics["cache_bytes"] < 26 * MIB)
            self.assertLessEqual(metrics["committed_bytes"], 64 * MIB)
            self.assertEqual(daemon.call("PUT", "/v1/cache/more", bytes(16 * MIB)).status, 201)

    def test_a_run_that_fills_the_heap_fails_and_the_cache_goes_on(self):
        for daemon in self.on_both_backends("--set=HeapHardLimit=64MB", under_tsan=[WORKSTATION]):
            daemon.json("POST", "/v1/runs", {"workload": "large", "threads": 2}, 202)
            while (run := daemon.json("GET", "/v1/runs/1"))["state"] == "running":
                self.assertIn(daemon.call("PUT", "/v1/cache/k", bytes(4 * MIB)).status, [201, 204, 503])
            self.assertIn("HeapHardLimit", run["error"])
            daemon.call("PUT", "/v1/cache/k", b"still here")
            self.assertEqual(daemon.call("GET", "/v1/cache/k").body, b"still here")


unittest.main()
