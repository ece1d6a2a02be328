"""The dashboard's other programs: choosing one, their budget, and how they fit on a screen."""
import re
import signal
import unittest

import browser
import dashboard
import subjects
from harrowd import wait_until

# The texts that take more than one line, or that are not wholly inside their card and the screen.
FIND_MISFITS = """
return [...document.querySelectorAll('.figures strong, td:not(.text)')].filter(node => {
    const range = new Range();
    range.selectNodeContents(node);
    const lines = [...range.getClientRects()], card = node.closest('.card').getBoundingClientRect();
    return lines.some(line => line.top !== lines[0].top || line.right > Math.min(card.right, innerWidth));
}).map(node => node.textContent);
"""


def mib(text):
    return float(re.search(r"([\d.,]+) MiB", text)[1].replace(",", ""))


class Choice(dashboard.TestCase):
    def test_a_late_reply_does_not_show_under_another_name(self):
        pid = self.subject().pid
        proxy = self.proxy(self.start())
        self.open(proxy.url)
        proxy.held = "PATCH", "/v1/config"
        self.type("Gen0Size", "3MB\n")
        proxy.is_holding.wait()
        self.choose(pid)
        proxy.is_released.set()
        self.let_it_poll()
        self.assertEqual((self.text("#outcome"), self.value("Gen0Size")), ("", ""))

    def test_a_change_goes_to_the_heap_for_which_it_was_typed(self):
        pid = self.subject().pid
        proxy = self.proxy(self.start())
        self.open(proxy.url)
        proxy.held = "POST", "/v1/config/preview"
        self.type("Gen0Size", "3MB\n")
        proxy.is_holding.wait()
        self.choose(pid)
        proxy.is_released.set()
        self.let_it_poll()
        self.assertIsNone(self.ask("config", "--pid", pid)["Gen0Size"]["requested"])
        wait_until(lambda: proxy.daemon.json("GET", "/v1/config")["Gen0Size"]["requested"] == 3 << 20)

    def test_a_program_that_ends_is_said_to_have_ended(self):
        subject = self.subject()
        self.open(self.start().url)
        self.choose(subject.pid)
        subject.communicate()
        self.let_it_poll()
        self.assertNotIn("Control=true", self.text("body"))
        self.assertIn(f"Process {subject.pid} has ended.", self.text("#subject"))
        self.assertIn("control_subject", self.text("#subject h2"))
        self.assertEqual((self.text("#pulse"), self.value("Gen0Size")), ("live", None))
        self.assertGreater(mib(self.figure("Committed")), 0)

    def test_a_program_that_was_never_seen_has_no_figures(self):
        daemon = self.start()
        self.open(daemon.url)
        self.driver.get(f"{daemon.url}#1")
        self.let_it_poll()
        self.assertEqual((self.figure("Committed"), self.series("Memory", "committed")), ("–", []))
        self.assertIn("Process 1 has ended, or has no control socket.", self.text("#subject"))

    def test_a_stopped_program_keeps_its_name_and_has_not_ended(self):
        subject = self.subject()
        self.open(self.start().url)
        self.choose(subject.pid)
        subject.send_signal(signal.SIGSTOP)
        wait_until(lambda: "does not answer" in self.text("#processes"))
        self.assertRegex(self.text("#subject"), r"(?s)control_subject.*does not answer")
        subject.send_signal(signal.SIGCONT)
        wait_until(lambda: "does not answer" not in self.text("main"))
        self.submit("Gen0Size", "3MB", "Applied Gen0Size")


class Budget(dashboard.TestCase):
    def shares(self):
        return [mib(row["Share"]) for row in self.rows("#processes") if row["Share"]]

    def test_the_total_and_each_share_show_while_all_is_well(self):
        for live_mib in ["1", "8"]:
            self.subject(live_mib)
        self.open(self.start("--memory-budget=200MB").url)
        self.assertIn("Memory budget 200 MiB", self.text("main"))
        wait_until(lambda: len(shares := self.shares()) == 2 and abs(sum(shares) - 200) < 1)
        self.assertIn("MiB to spare", self.text("#budget"))
        self.assertEqual([row["Over its share"] for row in self.rows("#processes")], ["", "–", "–"])

    def test_an_overshoot_shows_though_the_live_data_would_fit(self):
        self.subject()
        proxy = self.proxy(self.start("--memory-budget=200MB"))
        proxy.rewrite_metrics = lambda text: re.sub(r"(process_committed_bytes\{\S+) \S+", rf"\1 {230 << 20}", text)
        self.open(proxy.url)
        self.assertIn("30 MiB over the budget", self.text("main"))
        wait_until(self.shares)
        self.assertEqual(self.rows("#processes")[1]["Over its share"], "30 MiB")
        self.assertEqual(self.text("#notices"), "")

    def test_without_a_budget_none_is_spoken_of(self):
        self.subject()
        self.open(self.start().url)
        self.assertNotRegex(self.text("main"), "Memory budget|Share")


class Screens(dashboard.TestCase):
    def test_figures_are_whole_and_in_view(self):
        self.subject("1", "x" * 300)
        proxy = self.proxy(self.start("--memory-budget=200MB"))
        proxy.rewrite_metrics = lambda text: re.sub(r"(?m)^(harrow_\w*(committed_bytes|_max_seconds)\S*) \S+",
                                                    r"\1 123456789", text)
        proxy.daemon.json("POST", "/v1/runs", {"workload": "trees", "size": "small"}, 202)
        wait_until(lambda: proxy.daemon.json("GET", "/v1/runs/1")["state"] == "done")
        self.open(proxy.url)
        self.let_it_poll()
        for width in [1280, 800, 400]:
            browser.set_screen(self.driver, width)
            self.assertEqual(self.driver.execute_script(FIND_MISFITS), [], width)
            wait_until(lambda: not browser.scrolls_sideways(self.driver))

    def test_programs_with_long_and_similar_commands_can_be_told_apart(self):
        shared = ["--content-root", "/srv/" + "deployments/" * 12 + "current", *["--verbose"] * 9]
        endings = {"--port 5001": ["--port", "5001", "/srv/blue/Shop.dll"],
                   "blue/Shop.dll": ["--port", "5002", "/srv/blue/Shop.dll"],
                   "green/Shop.dll": ["--port", "5002", "/srv/green/Shop.dll"]}
        pids = {words: self.subject("1", *shared, *ending).pid for words, ending in endings.items()}
        self.open(self.start().url)
        for words, pid in pids.items():
            name = self.text(f'#processes a[href="#{pid}"]')
            self.assertRegex(name, f"^control_subject 1 .*{words}")
            self.assertLess(len(name), 100)
        self.choose(pid)
        self.assertIn(" ".join([str(subjects.BUILD / "tests/control_subject"), "1", *shared]), self.text("#subject"))


unittest.main()
