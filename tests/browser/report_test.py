"""The page of `harrow report`, made from real runs and opened in Chromium."""
import csv
import io
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import browser

HARROW = pathlib.Path(sys.argv.pop(1), "bin/harrow").resolve()
SCALING = pathlib.Path(__file__).resolve().parents[2] / "bench/scaling"
RELEASE = pathlib.Path(__file__).resolve().parents[1] / "release/0.1.0-d7576f8"
MARKUP = "</script><!--<img src=x onerror=alert(1)>"
FORMULA = '=SUM(1,2)&"<b>x'
SMALL = ["--size", "small", "--json"]
X_AXIS = "const axis = Chart.getChart(arguments[0]).scales.x;"


def harrow(*arguments):
    return subprocess.run([HARROW, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


class ReportPage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.driver = cls.enterClassContext(browser.chromium())
        cls.logs = [cls.folder / "workstation.jsonl", cls.folder / "server.jsonl"]
        for log, server in zip(cls.logs, ["false", "true"]):
            run = harrow("bench", "cache", *SMALL, f"--set=Server={server}", f"--set=EventLog={log}")
        cls.bench = cls.save("bench.json", run)
        grid = ["Server=false,true", "Gen0Size=1MB,256KB,2MB"]
        cls.shards = [cls.save(f"{i}.json", harrow("sweep", *grid, *SMALL, "--runs=3", f"--shard={i}/2"))
                      for i in (1, 2)]
        cls.compare = cls.save("compare.json", harrow("compare", "gcbench", *SMALL, "--runs=1"))

    @classmethod
    def save(cls, name, text):
        (cls.folder / name).write_text(text)
        return cls.folder / name

    def show(self, *inputs, width=1280, scheme="light"):
        """Returns the charts by title, having checked what must hold of every page."""
        page = self.folder / "page.html"
        harrow("report", *inputs, "-o", page)
        browser.set_screen(self.driver, width, scheme=scheme)
        self.driver.get(page.as_uri())
        charts = browser.charts(self.driver)
        self.assertEqual(browser.console_problems(self.driver), [])
        self.assertEqual([chart["title"] for chart in charts if not chart["is_drawn"]], [])
        self.assertEqual(self.driver.execute_script("return performance.getEntriesByType('resource')"), [])
        self.assertFalse(browser.scrolls_sideways(self.driver))
        self.assertIn("Made by Harrow", self.text())
        return {chart["title"]: chart for chart in charts}

    def text(self):
        return self.driver.execute_script("return document.body.innerText")

    def test_logs(self):
        charts = self.show(*self.logs)
        self.assertEqual(list(charts), ["Pause distribution", "Time by phase", "Time by reason",
                                        "Heap", "Budgets", "Pauses"])
        for log in self.logs:
            longest_ms = max(json.loads(line)["pause_ms"] for line in log.read_text().splitlines())
            self.assertAlmostEqual(charts["Pause distribution"]["series"][log.name][-1]["y"], longest_ms, 4)
        self.assertNotIn(str(self.folder), self.driver.page_source)
        self.assertIn("Permission is hereby granted", self.driver.page_source)

    def test_sweep_has_a_curve_for_each_backend(self):
        chart = self.show(*reversed(self.shards))["Time against the baseline"]
        self.assertEqual(chart["labels"], ["256KB", "1MB", "2MB"])
        self.assertEqual(sorted(chart["series"]), ["Server=false", "Server=true"])
        for point in chart["series"]["Server=true"]:
            self.assertLess(point["low"], point["high"])

    def test_missing_shard_is_noted(self):
        self.show(self.shards[1])
        self.assertIn("missing shard 1 of 2", self.text())

    def test_scaling(self):
        scaling = harrow("compare", "gcbench", *SMALL, "--runs=1", "--threads=1,2", "--scale=1,2")
        charts = self.show(self.save("scaling.json", scaling))
        self.assertEqual(charts["Speed-up"]["labels"], ["1", "2"])
        self.assertEqual(len(charts["Time for each unit of work"]["series"]), 4)

    def run_scaling(self, name, *arguments):
        subprocess.run([SCALING, "--build", HARROW.parents[1], "-o", self.folder / f"{name}.html", "--workloads=trees",
                        *arguments], check=True, stderr=subprocess.DEVNULL)
        return self.folder / f"{name}.json"

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        return self.driver.execute_script(script, selector)

    def test_scaling_over_processors(self):
        simulated = self.run_scaling("model", "--processors=2,4", "--nodes=2", "--jobs=1")
        _, growing, _, fixed = json.loads(simulated.read_text())["results"]
        charts = self.show(simulated, width=360)
        for title, label, values in [
            ("Time with growing work", "trees", [1, growing["time_ratio"]]),
            ("Curves with growing work", "trees", [1, growing["time_ratio"]]),
            ("Speed-up with fixed work", "trees", [1, fixed["speedup"]]),
            ("Speed-up with fixed work", "ideal", [1, 2]),
            ("Bytes from other nodes", "fixed work", [fixed["remote_bytes"] / 2 ** 20]),
            ("Time in young pauses", "waking", [100 * growing["pause_kinds"]["young"]["shares"]["waking"]]),
        ]:
            self.assertEqual([point["y"] for point in charts[title]["series"][label]][-len(values):], values)
        self.assertEqual(self.texts(".overview td")[-3:], ["trees", "1.00×", f"{fixed['speedup']:.2f}×"])
        for words in "leaves out memory bandwidth", f"{fixed['costs_ns']['remote_line']}\u00a0ns more":
            self.assertIn(words, self.text())

        real = self.run_scaling("machine", "--real", "--processors=1", "--work=growing", "--length=1", "--runs=1")
        single = self.save("single.json", json.dumps(growing))
        self.show(simulated, real, single, self.bench)
        self.assertEqual(self.texts("nav a"), ["Scaling over processors, simulated", "Scaling over processors",
                                               "Single runs, simulated", "Single runs"])
        for part, is_simulated in enumerate([True, False, True, False], 1):
            labels = self.texts(f"#part-{part} :is(figcaption span, table)")
            self.assertEqual({label.startswith("Simulated") for label in labels}, {is_simulated})

    def test_odd_scaling_results(self):
        members = ["nodes", "time_ms", "time_ratio", "speedup", "efficiency", "base_processors", "lock_share",
                   "stall_max_ms", "pause_kinds", "cycles", "costs_ns", "settings", "remote_bytes", "error"]
        rows = [{"workload": MARKUP, "work": "fixed", "processors": count, **dict.fromkeys(members, value)}
                for count, value in enumerate([{"toString": 1}, None, "7", [[]], True], 1)]
        rows += [{**rows[0], "processors": 6, "failed": True}, {**rows[1], "processors": 7, "skipped": MARKUP}]
        self.assertEqual(self.show(self.save("odd.json", json.dumps({"kind": "scaling", "results": rows}))), {})
        self.assertEqual(self.texts(".overview tr:last-child td"), [MARKUP, *"–––––", "failed", "skipped"])
        self.assertIn(f"skipped: {MARKUP}", self.text())
        self.assertEqual(self.texts("img"), [])

        self.driver.find_elements(By.TAG_NAME, "summary")[-1].click()
        WebDriverWait(self.driver, 60).until(lambda _: self.texts("details td"))
        self.assertEqual(self.texts("details tr:last-child td"), ["fixed", "5", *"–" * 9])

    def test_tuning(self):
        tuning = harrow("tune", "cache", *SMALL, "--seconds=3", "--set=Gen0Size=256KB", "-o", self.folder / "t.json")
        self.assertIn("start", self.show(self.save("tune.json", tuning))["Time"]["series"])

    def test_everything_on_a_dark_phone(self):
        charts = self.show(*self.logs, self.bench, *self.shards, self.compare, width=360, scheme="dark")
        self.assertEqual(sorted(charts["Time against the baseline"]["series"]),
                         ["blocking", "server", "server-blocking", "workstation"])

    def test_stalls_and_cpu_time_are_drawn_if_they_were_measured(self):
        charts = self.show(self.compare)
        for row in json.loads(self.compare.read_text())["results"]:
            for title, key in ("Longest stall", "stall_max_ms"), ("CPU time", "cpu_s"):
                self.assertEqual(charts[title]["series"][row["configuration"]][0]["y"], row[key])
        charts = self.show(RELEASE / "results/compare.json")
        self.assertEqual(list(charts), ["Time against the baseline", "Peak resident memory", "Longest pause"])

    def test_heap_curves(self):
        curves = harrow("compare", "HeapHardLimit=8x,4x", "trees", *SMALL, "--runs=1", "--threads=1")
        charts = self.show(self.save("curves.json", curves))
        self.assertEqual(list(charts), ["Time", "CPU time", "Longest stall", "Peak resident memory"])
        least_mib = json.loads(curves)["results"][0]["min_heap_bytes"] / 2 ** 20
        for side in "workstation", "server":
            self.assertEqual([point["x"] for point in charts["Time"]["series"][side]], [4 * least_mib, 8 * least_mib])
        self.assertNotIn("(95%)", self.text())
        self.assertNotIn("confidence", self.text())

    def test_heap_curves_show_knees_and_failures(self):
        times = {"workstation": [None, 5, 1.01, 1, 1], "server": [None, None, 4, 1.01, 1], "blocking": [None] * 5}
        rows = [{"workload": "cache", "threads": 2, "scale": 2, "configuration": f"{side} HeapHardLimit={mib}MB",
                 "settings": {"HeapHardLimit": f"{mib}MB"}, "heap_limit_bytes": mib << 20, "runs": 3, "wall_s": time,
                 "failed": not time, "error": "out of memory"}
                for side in times for mib, time in zip([16, 24, 32, 64, 256], times[side])]
        self.show(self.save("knees.json", json.dumps({"kind": "compare", "results": rows})), width=400)
        self.assertEqual([text.replace("\u00a0", " ") for text in self.texts(".remarks li")], [
            "workstation: the knee is at 32 MiB. It failed at 16 MiB.",
            "server: the knee is at 64 MiB. It failed at 16 MiB and 24 MiB.",
            "blocking: no knee was found. It failed at 16 MiB, 24 MiB, 32 MiB, 64 MiB and 256 MiB."])
        chart = self.driver.execute_script("""
            const chart = Chart.getChart(document.querySelector('canvas'));
            const pixels = [16, 24, 32, 64, 256].map(mib => chart.scales.x.getPixelForValue(mib));
            // Crosses are the only marks above the plot, and each has the colour of its curve at its middle.
            const copy = new OffscreenCanvas(chart.width, chart.height).getContext('2d', {willReadFrequently: true});
            copy.drawImage(chart.canvas, 0, 0);
            const crossesAt = x => {
                const column = copy.getImageData(x, 0, 1, chart.chartArea.top - 4).data;
                return column.filter((alpha, i) => i % 4 === 3 && alpha > 200 && !(column[i - 4] > 200)).length;
            };
            const ringsOf = (set, i) => set.data.filter((_, j) => chart.getDatasetMeta(i).data[j].options.radius > 5);
            return {pixels, crosses: pixels.map(crossesAt), legend: chart.legend.legendItems.map(item => item.text),
                    rings: chart.data.datasets.map((set, i) => ringsOf(set, i).map(point => point.x))};""")
        at_16, _, _, at_64, at_256 = chart["pixels"]
        self.assertAlmostEqual(at_64 - at_16, at_256 - at_64, 3)
        self.assertEqual(chart["crosses"], [3, 2, 1, 1, 1])
        self.assertEqual(chart["rings"], [[32], [64], []])
        self.assertEqual(chart["legend"],
                         ["workstation, knee at 32\u00a0MiB", "server, knee at 64\u00a0MiB", "blocking"])

    def test_long_paths_get_distinct_legends(self):
        paths = [self.folder / ("long" * 20) / side / "gc.jsonl" for side in "ab"]
        for path in paths:
            path.parent.mkdir(parents=True)
            path.write_text(self.logs[0].read_text())
        self.assertEqual(len(self.show(*paths)["Pause distribution"]["series"]), 2)

    def test_a_time_chart_zooms(self):
        self.show(self.logs[0], width=1000)
        canvas = self.driver.find_element(By.CSS_SELECTOR, "canvas[aria-label=Pauses]")
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)

        def span():
            script = "const {min, max} = Chart.getChart(arguments[0]).scales.x; return max - min"
            return self.driver.execute_script(script, canvas)

        whole = span()
        ActionChains(self.driver).drag_and_drop_by_offset(canvas, 40, 0).perform()
        self.assertLess(span(), whole / 2)
        ActionChains(self.driver).double_click(canvas).perform()
        self.assertEqual(span(), whole)

    def test_a_long_pause_can_be_looked_up(self):
        events = [{"version": 1, "index": i, "generation": 0, "start_ms": 20 * (i - 1), "pause_ms": 1}
                  for i in range(1, 1101)]
        events[550].update(generation=2, background=True, start_ms=11002.345, pause_ms=40)
        events[551].update(pause_ms=30)
        self.show(self.save("long.jsonl", "".join(json.dumps(event) + "\n" for event in events)), width=1000)
        for row, cells in enumerate([["11.002\u00a0s", "551", "background gen2"],
                                     ["11.020\u00a0s", "552", "blocking gen0"]], 1):
            self.assertEqual(self.texts(f"section > :last-child tr:nth-child({row}) td")[1:4], cells)
        self.assertEqual(browser.tooltip(self.driver, "Pauses", "background", 0),
                         ["11.002 s", "background: 40 ms, index 551"])

        canvas = self.driver.find_element(By.CSS_SELECTOR, "canvas[aria-label=Pauses]")
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
        for _ in range(4):
            script = f"{X_AXIS} return axis.getPixelForValue(11.002345) - axis.chart.width / 2"
            from_middle = self.driver.execute_script(script, canvas)
            drag = ActionChains(self.driver).move_to_element_with_offset(canvas, from_middle - 20, 0)
            drag.click_and_hold().move_by_offset(40, 0).release().perform()
        self.assertRegex(browser.tooltip(self.driver, "Pauses", "background", 0)[0], r"^11\.002345\d* s$")
        ticks = self.driver.execute_script(f"{X_AXIS} return axis.ticks.map(tick => [tick.value, tick.label])", canvas)
        self.assertGreater(len(ticks), 1)
        self.assertEqual(len({len(label) for _, label in ticks}), 1)
        for value, label in ticks:
            self.assertAlmostEqual(float(label.split()[0]), value, 9)

    def test_a_copied_suggestion_is_accepted(self):
        result = json.loads(self.shards[0].read_text())
        result["results"][1].update(verdict="faster", wall_ratio=0.01, wall_ratio_high=0.02, wall_s=1e-6)
        self.show(self.save("faster.json", json.dumps(result)))
        self.driver.find_element(By.CSS_SELECTOR, ".try code").click()
        words = self.driver.execute_script("return getSelection().toString()").split()
        self.assertEqual(len(words), 2)
        harrow("sweep", *words, *SMALL, "--runs=1")
        harrow("bench", "gcbench", *words, *SMALL)

    def test_all_is_printed_and_nothing_overlaps(self):
        result = json.loads(self.compare.read_text())
        result["results"] *= 8
        self.show(*self.logs, self.save("many.json", json.dumps(result)), scheme="dark")
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"media": "print", "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
        self.driver.execute_script("document.body.style.width = '700px'")
        self.assertEqual(self.driver.execute_script("""
            return [...document.querySelectorAll('.card, .plot')]
                .filter(box => box.scrollWidth > box.clientWidth + 1
                            || box.scrollHeight > box.clientHeight + 1).length"""), 0)
        self.assertEqual(self.driver.execute_script("return getComputedStyle(document.body).color"), "rgb(27, 35, 48)")

    def save_wide_results(self):
        """Results of every kind, with long names and wide figures."""
        name = "LatencyMode=SustainedLowLatency Gen0MaxBudget=256MB"
        row = {**json.loads(self.compare.read_text())["results"][1], "configuration": name, "runs": 30,
               "verdict": "no clear difference", "wall_ratio": 1.25, "wall_ratio_low": 0.5, "wall_ratio_high": 12.5,
               "speedup": 1.5, "speedup_low": 1.25, "speedup_high": 1.75, "max_rss_mib": 12345, "pause_total_ms": 12345}
        failed = {"workload": "gcbench", "configuration": "server", "failed": True,
                  "error": "out of memory: the heap's limit of 16 MiB (HeapHardLimit) leaves no room for the live data"}
        comparison = {"verdict": "no clear difference", "ratio": 1.25, "low": 0.5, "high": 12.5}
        service = {**row, "url": "http://127.0.0.1:5000/", "against": "workstation", "requests_per_s": 123456,
                   "comparisons": dict.fromkeys(["requests_per_s", "latency_p99_ms", "max_rss_mib", "pause_max_ms"],
                                                comparison)}
        scaling = [{"workload": "fullgc-graph", "work": "fixed", "processors": 2 ** i, "base_processors": 1,
                    "speedup": 1.9 ** i, "time_ms": 12345, "failed": i == 9, "error": failed["error"]}
                   for i in range(10)]
        results = [("compare", [{**row, "threads": 1}, {**row, "threads": 64}, failed]), ("compare", [service, failed]),
                   ("tune", [row]), ("scaling", scaling)]
        return self.save("wide.json", "".join(json.dumps({"kind": kind, "results": rows}) for kind, rows in results))

    def test_every_table_fits_a_desktop_a_phone_and_paper(self):
        long_name = self.save("long" * 50, self.logs[0].read_text())
        for inputs in [*self.logs, self.bench, self.compare, *self.shards, self.save_wide_results()], [long_name]:
            self.show(*inputs)
            for summary in self.driver.find_elements(By.XPATH, "//summary[.='Figures']"):
                summary.click()
                WebDriverWait(self.driver, 60).until(lambda _: self.texts("details td"))
            for width, media in (1280, "screen"), (800, "screen"), (400, "screen"), (718, "print"), (600, "print"):
                with self.subTest(width=width, media=media):
                    browser.set_screen(self.driver, width, media=media)
                    self.assertEqual(browser.misfits(self.driver), [])

    def test_the_verdict_and_ratio_are_beside_the_name(self):
        result = json.loads((RELEASE / "results/compare.json").read_text())
        server = result["results"][1]
        server["configuration"] = "server-blocking HeapHardLimit=256MB"
        self.show(self.save("named.json", json.dumps(result)))
        name, verdict, *_ = self.driver.find_elements(By.CSS_SELECTOR, "tbody tr:nth-child(2) td")
        for width, media, has_columns in (1280, "screen", True), (400, "screen", False), (718, "print", True):
            with self.subTest(width=width, media=media):
                browser.set_screen(self.driver, width, media=media)
                self.assertEqual(name.text, f"{server['configuration']}\n{server['workload']}")
                self.assertRegex(verdict.text, f"^{server['verdict']}\n{server['wall_ratio']:.2f}×")
                self.assertEqual(verdict.rect["y"], name.rect["y"])
                self.assertEqual(self.driver.find_element(By.TAG_NAME, "thead").is_displayed(), has_columns)

    def test_names_stay_text(self):
        result = json.loads(self.shards[0].read_text())
        for row in result["results"]:
            row.update(workload=MARKUP, configuration=FORMULA, settings={MARKUP: FORMULA})
        result["results"][1].update(failed=True, error=MARKUP, wall_s=None)
        inputs = [self.save("odd.json", json.dumps(result)), self.save(FORMULA, self.logs[0].read_text())]
        self.show(*inputs)
        for name in MARKUP, FORMULA, f"failed: {MARKUP}":
            self.assertIn(name, self.text())
        self.assertEqual(self.driver.execute_script("return document.querySelectorAll('img, b').length"), 0)

        log, row, *_ = csv.DictReader(io.StringIO(harrow("report", *inputs, "--csv")))
        self.assertEqual([log["workload"], row["configuration"], row[MARKUP]], ["'" + FORMULA] * 3)
        self.assertEqual(row["workload"], MARKUP)

    def test_a_name_in_latin_1(self):
        self.show(self.save(os.fsdecode(b"caf\xe9.jsonl"), self.logs[0].read_text()))
        self.assertIn("caf?.jsonl", self.text())

    def test_a_chart_is_updated_in_place(self):
        self.show(self.bench)
        self.driver.execute_script("""
            const live = harrow.chart(document.body, {title: 'Live', type: 'line'});
            for (const y of [5, 7]) live.update([{label: 'heap', points: [{x: 0, y: 1}, {x: 1, y}]}]);""")
        chart = browser.charts(self.driver)[-1]
        self.assertTrue(chart["is_drawn"])
        self.assertEqual(chart["series"], {"heap": [{"x": 0, "y": 1}, {"x": 1, "y": 7}]})


unittest.main()
