"""Opens harrowd's dashboard for a test, and reads it as a person would."""
import contextlib
import http.server
import threading

from selenium.webdriver.common.by import By

import browser
import subjects
from harrowd import wait_until

READ_ROWS = """
return [...document.querySelectorAll(arguments[0] + ' tbody tr')].map(row => Object.fromEntries(
    [...row.cells].map(cell => [cell.dataset.title, cell.innerText.replaceAll('\\u00a0', ' ')])));
"""


class Relay(http.server.BaseHTTPRequestHandler):
    def relay(self):
        proxy, path = self.server, self.path.removeprefix("/gc")
        status, body, content_type = proxy.refusal, b"<h1>Sorry</h1>", "text/html"
        proxy.is_asked.set()
        if not status:
            reply = proxy.daemon.call(self.command, path, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            status, body, content_type = reply.status, reply.body, reply.headers["Content-Type"]
        if path == "/metrics":
            body = proxy.rewrite_metrics(body.decode()).encode()
        if (self.command, path) == proxy.held:
            proxy.is_holding.set()
            proxy.is_released.wait()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        with contextlib.suppress(ConnectionError):  # the page may have given up
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PATCH = relay


class Proxy(http.server.ThreadingHTTPServer):
    """Serves the daemon under /gc/, or a page of its own with the status `refusal`. The reply to the request `held`,
    a method and a path, waits for `is_released`."""

    def __init__(self, daemon):
        super().__init__(("127.0.0.1", 0), Relay)
        self.daemon, self.url = daemon, f"http://127.0.0.1:{self.server_port}/gc/"
        self.refusal = self.held = None
        self.rewrite_metrics = lambda text: text
        self.is_asked, self.is_holding, self.is_released = threading.Event(), threading.Event(), threading.Event()


class TestCase(subjects.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.driver = cls.enterClassContext(browser.chromium())

    def setUp(self):
        super().setUp()
        browser.set_screen(self.driver, 1280)
        browser.console_problems(self.driver)

    def start(self, *options, **variables):
        """Its Gen0Size tells its form from that of another program."""
        return super().start("--set=Gen0Size=1MB", *options, **self.variables, **variables)

    def proxy(self, daemon):
        proxy = self.enterContext(Proxy(daemon))
        threading.Thread(target=proxy.serve_forever).start()
        self.addCleanup(proxy.shutdown)
        self.addCleanup(proxy.is_released.set)
        return proxy

    def open(self, url):
        self.driver.get(url)
        self.addCleanup(self.driver.get, "about:blank")
        wait_until(lambda: self.value("Gen0Size") == "1MB")

    def choose(self, pid):
        wait_until(lambda: self.driver.find_elements(By.CSS_SELECTOR, f'#processes a[href="#{pid}"]'))[0].click()
        wait_until(lambda: f"process {pid}" in self.text("#subject").lower() and self.value("Gen0Size") == "")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """Empty for what is not shown."""
        return self.driver.execute_script("""const node = document.querySelector(arguments[0]);
            return node?.checkVisibility() ? node.innerText.replaceAll('\\u00a0', ' ') : ''""", selector)

    def value(self, name):
        """None for a field that cannot be used."""
        return self.driver.execute_script("return document.querySelector(arguments[0])?.value",
                                          f"[name={name}]:enabled")

    def figure(self, title):
        return self.text(f'strong[aria-label="{title}"]')

    def rows(self, selector):
        return self.driver.execute_script(READ_ROWS, selector)

    def series(self, title, label):
        [chart] = [chart for chart in browser.charts(self.driver) if chart["title"] == title]
        return [point.get("y") for point in chart["series"].get(label, [])]

    def type(self, name, *keys):
        field = self.find(f"[name={name}]")
        field.clear()
        field.send_keys(*keys)

    def submit(self, name, text, outcome):
        self.type(name, text + "\n")
        wait_until(lambda: outcome in self.text("#outcome"))

    def let_it_poll(self):
        """Before checking that something has not happened: waits until the page has gone round its loop twice."""
        def reply_count():
            return self.driver.execute_script(
                "return (await import(new URL('web/daemon.js', location.href))).replyCount")
        enough = reply_count() + 9
        wait_until(lambda: reply_count() >= enough)
