"""harrowd's dashboard, in Chromium."""
import re
import signal
import unittest

from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

import browser
import dashboard
import subjects
from harrowd import MIB, wait_until

LOAD_SNAPSHOTS = """
const {HeapSnapshotProxy: {HeapSnapshotWorkerProxy}} = await import('./models/heap_snapshot/heap_snapshot.js')
    .catch(() => import('./panels/profiler/profiler.js'));
const worker = new HeapSnapshotWorkerProxy(() => {}, {error() {}, warn() {}, log() {}});
const load = index => new Promise(async resolve => {
    const loader = worker.createLoader(index + 1, resolve);
    await loader.write(arguments[index]);
    await loader.close();
});
"""
READ_SNAPSHOT = LOAD_SNAPSHOTS + """
const snapshot = await load(0);
const classes = Object.entries(await snapshot.aggregatesWithFilter({}));
const named = name => classes.find(([, aggregate]) => aggregate.name === name);
const registries = snapshot.createNodesProviderForClass(named('Registry')[0], {});
const [registry] = (await registries.serializeItemsRange(0, 1)).items;
const retainers = (await snapshot.createRetainingEdgesProvider(registry.nodeIndex).serializeItemsRange(0, 9)).items;
return {sessions: named('Session')[1].count, retained: registry.retainedSize,
        retainers: retainers.map(edge => edge.node.name)};
"""
COMPARE_SNAPSHOTS = LOAD_SNAPSHOTS + """
const before = await load(0), after = await load(1);
const between = await after.aggregatesWithFilter({minNodeId: before.maxJSObjectId(), maxNodeId: after.maxJSObjectId()});
const base = await before.aggregatesForDiff(await after.interfaceDefinitions?.());
const changes = Object.values(await after.calculateSnapshotDiff('before', base));
const [key] = Object.entries(between)[0];
const [made] = (await after.createNodesProviderForClass(key, {}).serializeItemsRange(0, 1)).items;
const edges = (await after.createEdgesProvider(made.nodeIndex).serializeItemsRange(0, 9)).items;
return {between: Object.values(between).map(({name, count}) => [name, count]), fields: edges.map(edge => edge.name),
        changes: changes.map(change => [change.addedCount, change.removedCount])};
"""


class Dashboard(dashboard.TestCase):
    def test_a_threshold_is_changed_and_takes_effect(self):
        daemon = self.start()
        self.open(daemon.url)
        self.assertEqual(self.figure("Gen0 budget"), "4 MiB")
        daemon.json("POST", "/v1/runs", {"workload": "gcbench", "size": "small"}, 202)
        self.submit("Gen0Size", "3MB", "Applied Gen0Size")
        wait_until(lambda: self.figure("Gen0 budget") == "12 MiB")
        self.assertEqual(daemon.json("GET", "/v1/config")["Gen0Size"]["value"], 3 * MIB)

        self.driver.find_element(By.ID, "collect").click()
        wait_until(lambda: "Collected" in self.driver.find_element(By.ID, "outcome").text)
        wait_until(lambda: [chart["is_drawn"] for chart in browser.charts(self.driver)] == [True] * 6)
        wait_until(lambda: re.fullmatch(r"[\d.,]*[1-9][\d.,]*\sms", self.figure("Longest stall")))
        self.assertRegex(self.figure("CPU time"), r"[1-9][\d.,]*\ss")
        [budgets] = [chart for chart in browser.charts(self.driver) if chart["title"] == "Budgets"]
        self.assertEqual({point["y"] for point in budgets["series"]["gen0"]}, {4, 12})
        self.submit("Gen0Size", "", "Applied the start-up value of Gen0Size")
        self.assertEqual(self.driver.find_element(By.NAME, "Gen0Size").get_attribute("value"), "1MB")
        self.assertEqual(browser.console_problems(self.driver), [])
        browser.set_screen(self.driver, 400)
        wait_until(lambda: not browser.scrolls_sideways(self.driver))

    def test_behind_a_token_a_refusal_is_shown_as_text(self):
        token = "0123456789abcdef"
        daemon = self.start(HARROWD_TOKEN=token)
        self.open(daemon.url.replace("//", f"//operator:{token}@"))
        self.submit("Gen1Size", "<img src=x>", "Not applied")
        self.assertIn('Gen1Size cannot be "<img src=x>"', self.text("[name=Gen1Size] + small"))
        self.assertEqual(self.driver.find_elements(By.TAG_NAME, "img"), [])

    def test_another_process_is_listed_retuned_and_collected(self):
        pid = self.subject("1", "<img src=x>", HARROW_Concurrent="false").pid
        self.open(self.start().url)
        self.choose(pid)
        self.assertIn("control_subject 1 <img src=x>", self.text("#processes [aria-current=true]"))
        self.assertIn("control_subject 1 <img src=x>", self.text("#subject h2"))
        self.submit("Gen0Size", "3MB", "Applied Gen0Size")
        wait_until(lambda: self.figure("Gen0 budget") == "3 MiB")
        self.driver.find_element(By.ID, "collect").click()
        wait_until(lambda: "Collected" in self.text("#outcome"))
        self.assertGreater(self.statuses()[pid]["gen_collections"][2], 0)
        Select(self.driver.find_element(By.NAME, "LatencyMode")).select_by_visible_text("SustainedLowLatency")
        self.driver.find_element(By.CSS_SELECTOR, "button").click()
        wait_until(lambda: "Concurrent" in self.text("#outcome.bad"))

    def test_the_form_follows_changes(self):
        daemon = self.start("--set=Server=false")
        self.open(daemon.url)
        self.assertEqual(self.driver.find_element(By.CSS_SELECTOR, "[data-empty]").get_attribute("data-empty"),
                         "no pauses yet")
        wait_until(lambda: self.figure("Requests") == "0 /s")
        field = self.driver.find_element(By.NAME, "Gen0Size")
        field.click()
        daemon.json("PATCH", "/v1/config", {"Gen0Size": "auto"})
        wait_until(lambda: field.get_attribute("value") == "auto")

    def test_behind_a_proxy_a_quick_restart_leaves_a_gap_and_refusals_are_worded(self):
        proxy, successor = self.proxy(self.start()), self.start()
        proxy.daemon.call("PUT", "/v1/cache/k", bytes(8 * MIB))
        self.open(proxy.url)
        proxy.daemon = successor
        wait_until(lambda: "restarted" in self.text("#notices") and len(self.series("Memory", "committed")) > 2)
        self.assertIn(None, self.series("Memory", "committed"))
        self.assertEqual([rate for rate in self.series("Allocation", "allocated") if rate], [])
        for proxy.refusal, words in [(502, "proxy cannot reach"), (401, "wants its token"), (200, "login page"),
                                     (None, "live")]:
            wait_until(lambda words=words: words in self.text("#pulse.bad" if proxy.refusal else "#pulse.good"))

    def test_a_hung_daemon_shows_however_far_the_page_is_scrolled(self):
        daemon = self.start()
        browser.set_screen(self.driver, 400, 500)
        self.open(daemon.url)
        daemon.process.send_signal(signal.SIGSTOP)
        self.addCleanup(daemon.process.send_signal, signal.SIGCONT)
        wait_until(lambda: "does not answer" in self.text("#pulse.bad"))
        self.driver.execute_script("scrollTo(0, 1e6)")
        top = self.driver.execute_script("return document.getElementById('pulse').getBoundingClientRect().top")
        self.assertTrue(0 <= top < 500)
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: None in self.series("Memory", "committed"))

    def open_devtools(self):
        own_address = self.driver.capabilities["goog:chromeOptions"]["debuggerAddress"]
        self.driver.get(f"http://{own_address}/devtools/inspector.html")
        self.addCleanup(self.driver.get, "about:blank")

    def test_devtools_own_reader_tells_what_was_made_between_two_snapshots(self):
        subject, paths = self.subject(), [self.folder() / name for name in ["a.heapsnapshot", "b.heapsnapshot"]]
        subjects.tell(subject, paths[0])
        subjects.tell(subject, "leak")
        subjects.tell(subject, paths[1])
        self.open_devtools()
        self.assertEqual(self.driver.execute_script(COMPARE_SNAPSHOTS, *(path.read_text() for path in paths)),
                         {"between": [["Latecomer", 77]], "fields": ["next"], "changes": [[77, 0]]})

    def test_devtools_own_reader_finds_what_retains_a_leak(self):
        path = self.folder() / "leak.heapsnapshot"
        self.harrow("snapshot", self.subject().pid, "-o", path)
        self.open_devtools()
        self.assertEqual(self.driver.execute_script(READ_SNAPSHOT, path.read_text()),
                         {"sessions": 12345, "retained": 12346 * 24, "retainers": ["(Global roots)"]})


unittest.main()
