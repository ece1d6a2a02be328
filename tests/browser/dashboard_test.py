"""harrowd's dashboard, in Chromium."""
import re
import unittest

from selenium.webdriver.common.by import By

import browser
import harrowd
from harrowd import MIB, wait_until


class Dashboard(harrowd.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.driver = cls.enterClassContext(browser.chromium())

    def open(self, url):
        self.driver.get(url)
        self.addCleanup(self.driver.get, "about:blank")
        wait_until(lambda: self.driver.find_element(By.NAME, "Gen0Size").get_attribute("value") == "1MB")

    def figure(self, title):
        return self.driver.find_element(By.CSS_SELECTOR, f'strong[aria-label="{title}"]').text

    def submit(self, name, text, outcome):
        field = self.driver.find_element(By.NAME, name)
        field.clear()
        field.send_keys(text + "\n")
        wait_until(lambda: outcome in self.driver.find_element(By.ID, "outcome").text)

    def test_a_threshold_is_changed_and_takes_effect(self):
        daemon = self.start("--set=Gen0Size=1MB")
        browser.set_screen(self.driver, 1280)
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
        self.assertEqual(browser.console_problems(self.driver), [])
        browser.set_screen(self.driver, 400)
        wait_until(lambda: not browser.scrolls_sideways(self.driver))

    def test_behind_a_token_a_refusal_is_shown_as_text(self):
        token = "0123456789abcdef"
        daemon = self.start("--set=Gen0Size=1MB", HARROWD_TOKEN=token)
        self.open(daemon.url.replace("//", f"//operator:{token}@"))
        self.submit("Gen1Size", "<img src=x>", 'Gen1Size cannot be "<img src=x>"')
        self.assertEqual(self.driver.find_elements(By.TAG_NAME, "img"), [])


unittest.main()
