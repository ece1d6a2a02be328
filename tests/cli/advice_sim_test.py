"""Tests advice by taking it: on the simulated machine, each kind of suggestion must lower the figure that it names."""
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BIN = Path(sys.argv[1]) / "bin"
SMALL = "--size small --scale 4 --repeat 2"


def output_of(*command):
    return json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True).stdout)


def run(arguments):
    """The figures of a run, and the findings about its log."""
    with tempfile.TemporaryDirectory() as folder:
        log = f"{folder}/gc.jsonl"
        figures = output_of(BIN / "harrow-sim", "bench", *shlex.split(arguments), f"EventLog={log}")
        return figures, output_of(BIN / "harrow", "report", log)["findings"]


def suggestions(arguments):
    return " ".join(finding["try"] for finding in run(arguments)[1])


class Advice(unittest.TestCase):
    def only(self, findings, words):
        matching = [finding for finding in findings if words in finding["text"]]
        self.assertEqual(len(matching), 1, findings)
        return matching[0]

    def take(self, arguments, words, settings, figure, seeds=(1,)):
        ratios = []
        for seed in seeds:
            before, findings = run(f"{arguments} --seed {seed}")
            finding = self.only(findings, words)
            self.assertRegex(finding["try"], f"^{settings}$")
            self.assertEqual(finding["improves"], figure)
            after, _ = run(f"{arguments} --seed {seed} {finding['try']}")
            ratios.append(after[figure] / before[figure])
        self.assertLess(statistics.median(ratios), 0.9, (ratios, finding))

    def test_the_budget_that_was_spent(self):
        self.take("cache --size small Gen0Size=256KB", "gen0's budget, on average 0.25 MiB", "Gen0Size=8MB",
                  "pause_total_ms")
        self.assertEqual(suggestions("cache --size small Gen0Size=256KB").count("Size="), 1)

    def test_a_budget_for_each_heap(self):
        self.take("churn --size small Server=true --processors 4 Gen0Size=256KB", "on average 0.25 MiB a heap",
                  "Gen0Size=8MB",
                  "pause_total_ms")

    def test_a_budget_for_each_heap_in_use(self):
        _, findings = run("churn --size small Server=true --processors 8 --threads 1 Gen0MaxBudget=256KB")
        self.only(findings, "on average 0.25 MiB a heap")

    def test_a_budget_that_adapts(self):
        self.take("owner --size small --scale 4 --repeat 8", "gen0's budget", r"Gen0Size=\d+MB", "pause_total_ms")

    def test_gen1s_budget(self):
        self.take("weak --size small --scale 4 --repeat 4 Gen1Size=256KB", "gen1's budget", "Gen1Size=16MB",
                  "pause_total_ms")

    def test_gen2s_budget(self):
        self.take("gcbench --size small --scale 4 --repeat 8 Gen2Size=1MB", "gen2's budget", "Gen2Size=32MB",
                  "pause_total_ms")

    def test_a_budget_that_fits_the_limit(self):
        self.take("gcbench --size small --scale 4 --repeat 8 Gen2Size=1MB HeapHardLimit=56MB", "gen2's budget",
                  r"Gen2Size=2\dMB", "pause_total_ms")
        for size in re.findall(r"Size=(\d+)MB", suggestions(f"cache {SMALL} HeapHardLimit=56MB")):
            self.assertLess(int(size), 28)

    def test_a_limit_that_keeps_the_budgets_small(self):
        self.take("churn --size small --scale 4 HeapHardLimit=24MB", "no room", "HeapHardLimit=48MB", "pause_total_ms")
        self.take("churn --size small --scale 2 HeapSoftLimit=8MB", "no room", "HeapSoftLimit=16MB", "pause_total_ms")
        self.take("churn --size small --scale 2 Gen0Size=1MB HeapHardLimit=12MB", "no room",
                  "HeapHardLimit=24MB Gen0Size=[23]MB",
                  "pause_total_ms")

    def test_a_heap_that_ran_out_of_room(self):
        self.take(f"cache {SMALL} HeapHardLimit=28MB", "out of room", "HeapHardLimit=56MB", "pause_total_ms")
        self.take(f"cache {SMALL} HeapHardLimit=28MB HeapSoftLimit=8MB", "out of room",
                  "HeapHardLimit=56MB HeapSoftLimit=56MB", "pause_total_ms")

    def test_a_soft_limit_is_raised_past_what_is_alive(self):
        self.take(f"cache {SMALL} HeapSoftLimit=4MB", "no room", r"HeapSoftLimit=[3-6]\dMB", "pause_total_ms")

    def test_a_higher_limit_comes_with_no_budget_that_would_fill_it(self):
        self.assertRegex(suggestions(f"cache {SMALL} HeapHardLimit=56MB Gen2Size=64MB"), "HeapHardLimit=112MB(?! Gen)")

    def test_a_goal_that_keeps_gen0_small(self):
        self.take("churn --size small --scale 4 PauseGoal=1ms", "goal kept small", "PauseGoal=4ms", "pause_total_ms")

    def test_a_long_pause_within_the_goal(self):
        self.take(f"cache {SMALL} --slowness 4 PauseGoal=100ms", "under a goal of 100 ms", r"PauseGoal=\d\d?ms",
                  "pause_max_ms")

    def test_a_goal_is_not_raised_for_shorter_pauses(self):
        _, findings = run(f"cache {SMALL} --slowness 16 PauseGoal=1ms")
        self.assertEqual(self.only(findings, "The longest pause,")["try"], "")
        self.assertNotIn("PauseGoal", " ".join(finding["try"] for finding in findings))

    def test_a_long_pause_for_a_fixed_budget(self):
        self.take("splay --size small --scale 16 Gen0Size=64MB", "budget that is set", "Gen0Size=auto", "pause_max_ms")

    def test_a_blocking_collection(self):
        self.take("synthetic:live=96MB,total=512MB Concurrent=false Gen2Size=32MB --slowness 2", "blocking gen2",
                  r"Concurrent=true LatencyMode=SustainedLowLatency PauseGoal=\d+ms", "pause_max_ms")

    def test_no_setting_is_offered_for_too_many_threads(self):
        _, findings = run("cache --size small --scale 16 --threads 16 --slowness 4")
        self.assertEqual(self.only(findings, "free processors")["try"], "")

    def test_much_time_in_assists(self):
        self.take("splay --size small --scale 4 --repeat 4 PauseGoal=1ms", "helping", "Concurrent=false", "wall_s")

    def test_tracing_on_one_thread(self):
        self.take(f"splay {SMALL}", "one thread traced", "Server=true", "wall_s")
        self.assertNotIn("Server", suggestions(f"splay {SMALL} --processors 1"))

    def test_gaps(self):
        self.take("pins --size small --scale 4 --repeat 24 PauseGoal=500us", "of gaps", "ConserveMemory=5",
                  "peak_committed_mib", seeds=(1, 2, 3))

    def test_conserving_memory_is_not_lowered_to_save_memory(self):
        self.assertNotIn("ConserveMemory", suggestions(f"cache {SMALL} ConserveMemory=9"))

    def test_stress(self):
        self.take("churn --size small Stress=10000", "Stress", "Stress=off", "wall_s")


if __name__ == "__main__":
    unittest.main(argv=["advice_sim_test"])
