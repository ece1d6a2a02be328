"""Benchmarks that are started, watched and canceled on the dashboard."""
import unittest

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import browser
import dashboard
from harrowd import wait_until


class Runs(dashboard.TestCase):
    def open_form(self, *options):
        daemon = self.start(*options)
        self.open(daemon.url)
        self.assertIn("Run a benchmark", self.text("nav"))
        wait_until(lambda: self.value("start") is not None)
        return daemon

    def pick(self, name, text):
        Select(self.find(f"[name={name}]")).select_by_visible_text(text)

    def wait_for_state(self, words):
        return wait_until(lambda: [row for row in self.rows("#runs")[:1] if words in row["State"]])[0]

    def test_a_run_is_started_by_keyboard_and_its_result_is_shown(self):
        daemon = self.open_form()
        self.assertEqual([option.text for option in Select(self.find("[name=workload]")).options],
                         [workload["name"] for workload in daemon.json("GET", "/v1/workloads")["workloads"]])
        self.find("nav a").send_keys(Keys.ENTER)
        wait_until(lambda: self.driver.switch_to.active_element.get_attribute("name") == "workload")
        ActionChains(self.driver).send_keys("trees", Keys.TAB, "small", Keys.TAB, "2", Keys.ENTER).perform()
        row, result = self.wait_for_state("done"), daemon.json("GET", "/v1/runs/1")["result"]
        self.assertEqual((row["Run"], row["State"]), ("Run 1: trees, small, 2 threads", "done, checksum verified"))
        self.assertEqual(row["Pauses"], f"{result['pauses']:,}")
        self.assertAlmostEqual(float(row["Time"].removesuffix(" s")) / result["wall_s"], 1, delta=0.01)
        self.assertEqual(browser.console_problems(self.driver), [])

    def test_a_run_is_watched_and_canceled(self):
        daemon = self.open_form()
        self.pick("workload", "churn")
        self.type("threads", "1")
        self.type("repeat", "1000")
        ActionChains(self.driver).double_click(self.find("[name=start]")).perform()
        self.wait_for_state("running")
        wait_until(lambda: self.find("progress").get_property("value") > 0)
        self.assertEqual((self.value("start"), self.text("[name=fault]")), (None, ""))
        self.find("[name=cancel]").click()
        self.wait_for_state("canceled")
        self.assertEqual([run["state"] for run in daemon.json("GET", "/v1/runs")["runs"]], ["canceled"])
        self.assertEqual((self.value("start"), self.value("cancel")), ("", None))

    def test_refusals_and_failures_are_shown_in_words(self):
        self.open_form("--set=HeapHardLimit=50MB")
        self.type("threads", "many\n")
        wait_until(lambda: '"threads" takes a whole number' in self.text("[name=fault]"))
        self.type("threads", "1")
        self.pick("workload", "synthetic")
        self.type("parameters", "<b>\n")
        wait_until(lambda: "<b>" in self.text("[name=fault]"))
        self.pick("workload", "cache")
        self.find("[name=start]").click()
        self.assertIn("memory", self.wait_for_state("failed")["State"])
        self.assertEqual(self.text("[name=fault]"), "")


unittest.main()
