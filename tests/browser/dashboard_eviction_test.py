"""The dashboard evicts keys only on a deliberate answer to its question."""
import unittest

from selenium.webdriver import ActionChains, Keys

import dashboard
from harrowd import MIB, wait_until

KEY_COUNT = 30


class Eviction(dashboard.TestCase):
    def setUp(self):
        super().setUp()
        self.daemon = self.start("--set=Server=false")
        for key in range(KEY_COUNT):
            self.daemon.call("PUT", f"/v1/cache/{key}", bytes(MIB))
        self.between = self.proxy(self.daemon)
        self.open(self.between.url)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def is_asking(self):
        return "would evict" in self.text("#thresholds")

    def ask_for(self, limit):
        self.type("HeapHardLimit", limit, Keys.ENTER)
        wait_until(self.is_asking)

    def assert_keys_are_kept(self):
        self.let_it_poll()
        self.assertEqual(self.daemon.metrics()["cache_entries"], KEY_COUNT)

    def click_as_second_half(self, selector):
        x, y = self.driver.execute_script("const {x, y} = arguments[0].getBoundingClientRect(); return [x + 9, y + 9]",
                                          self.find(selector))
        for kind in ["mousePressed", "mouseReleased"]:
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent",
                                        {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 2})

    def test_a_double_click_only_asks(self):
        self.type("HeapHardLimit", "50MB")
        self.find("#thresholds button").click()
        wait_until(self.is_asking)
        self.click_as_second_half("#thresholds button")
        self.assert_keys_are_kept()
        self.click_as_second_half("#evict")
        self.assert_keys_are_kept()
        self.find("#evict").click()
        wait_until(lambda: self.text("#outcome") == "Applied HeapHardLimit")
        self.assertLess(self.daemon.metrics()["cache_entries"], KEY_COUNT)

    def test_it_asks_again_if_the_cache_has_filled_meanwhile(self):
        self.ask_for("50MB")
        question = self.text("#question-text")
        for key in range(KEY_COUNT, 2 * KEY_COUNT):
            self.daemon.call("PUT", f"/v1/cache/{key}", bytes(MIB))
        self.find("#evict").click()
        wait_until(lambda: self.is_asking() and self.text("#question-text") != question)
        self.assertEqual(self.daemon.metrics()["cache_entries"], 2 * KEY_COUNT)

    def test_a_second_enter_is_no_answer_but_the_keyboard_can_give_one(self):
        self.ask_for("50MB")
        self.press(Keys.ENTER, Keys.ENTER)
        self.assert_keys_are_kept()
        self.press(Keys.TAB, Keys.TAB, Keys.ENTER)
        wait_until(lambda: self.text("#outcome") == "Applied HeapHardLimit")
        self.assertEqual(self.daemon.metrics()["limit_bytes"], 50 * MIB)

    def test_after_backing_out_it_asks_again(self):
        for way_out in [[Keys.ESCAPE], [Keys.TAB, Keys.ENTER]]:
            self.ask_for("50MB")
            self.press(*way_out)
            self.assertFalse(self.is_asking())
            self.assertEqual(self.driver.switch_to.active_element.get_attribute("name"), "HeapHardLimit")
        self.ask_for("50MB")
        self.assert_keys_are_kept()

    def test_an_edit_withdraws_the_question(self):
        self.ask_for("50MB")
        self.type("HeapHardLimit", "40MB")
        self.assertFalse(self.is_asking())
        self.ask_for("50MB")
        self.assert_keys_are_kept()

    def test_it_does_not_ask_about_a_limit_that_is_no_longer_in_the_form(self):
        self.between.held = "POST", "/v1/config/preview"
        self.type("HeapHardLimit", "50MB", Keys.ENTER)
        self.between.is_holding.wait()
        self.type("HeapHardLimit", "500MB")
        self.between.is_released.set()
        wait_until(lambda: self.text("#outcome"))
        self.assertFalse(self.is_asking())
        self.assert_keys_are_kept()


unittest.main()
