"""Headless Chromium, for the tests of any page that uses charts.js."""
import contextlib
import os
import shutil
from collections.abc import Iterator

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars"]

# Axes and text are grey, so a pixel of strong colour inside the plot is data.
DESCRIBE_CHARTS = """
return [...document.querySelectorAll('canvas')].map(canvas => {
    const {chartArea: area, data} = Chart.getChart(canvas);
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true});
    copy.drawImage(canvas, 0, 0);
    const pixels = copy.getImageData(area.left, area.top, area.width, area.height).data;
    const isColoured = i => Math.max(...pixels.subarray(i, i + 3)) - Math.min(...pixels.subarray(i, i + 3)) > 80;
    let i = 0;
    while (i < pixels.length && !isColoured(i)) i += 4;
    return {title: canvas.ariaLabel, is_drawn: i < pixels.length, labels: data.labels,
            series: Object.fromEntries(data.datasets.map(set => [set.label, set.data.map(point => ({...point}))]))};
});
"""

# A line may end after a hyphen or a slash. Only a word that is wider than its card may be broken.
FIND_MISFITS = """
const misfits = [], range = new Range();
for (const card of document.querySelectorAll('.card:not(figure)')) {
    const walker = document.createTreeWalker(card, NodeFilter.SHOW_TEXT), room = card.getBoundingClientRect();
    while (walker.nextNode())
        for (const {0: word, index} of walker.currentNode.data.matchAll(/[^ \\/–-]+/g)) {
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + word.length);
            const pieces = [...range.getClientRects()];
            if (pieces.some(piece => piece.right > Math.min(room.right, innerWidth)))
                misfits.push(`off the edge: ${word}`);
            if (pieces.length > 1 && pieces.reduce((sum, piece) => sum + piece.width, 0) < 0.9 * room.width)
                misfits.push(`broken: ${word}`);
        }
}
return misfits;
"""


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH")
    return path


@contextlib.contextmanager
def chromium() -> Iterator[webdriver.Chrome]:
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # Chromium refuses to start its sandbox as root.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(program("chromedriver")), options=options) as driver:
        yield driver


def set_screen(driver: webdriver.Chrome, width: int, height: int = 900, scheme: str = "light",
               media: str = "screen") -> None:
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                           {"media": media, "features": [{"name": "prefers-color-scheme", "value": scheme}]})


def console_problems(driver: webdriver.Chrome) -> list[str]:
    """The errors and warnings since the last call."""
    return [entry["message"] for entry in driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]


def charts(driver: webdriver.Chrome) -> list[dict]:
    """For each chart: title, is_drawn, labels (the categories), and series (points by label)."""
    return driver.execute_script(DESCRIBE_CHARTS)


def tooltip(driver: webdriver.Chrome, title: str, label: str, index: int) -> list[str]:
    """The lines of the tooltip for one point of a series, in the last chart with that title."""
    return driver.execute_script("""
        const [title, label, index] = arguments;
        const chart = Chart.getChart([...document.querySelectorAll('canvas')].findLast(one => one.ariaLabel === title));
        const datasetIndex = chart.data.datasets.findIndex(set => set.label === label);
        chart.tooltip.setActiveElements([], {x: 0, y: 0});
        chart.tooltip.setActiveElements([{datasetIndex, index}], {x: 0, y: 0});
        return [...chart.tooltip.title, ...chart.tooltip.body[0].lines].map(line => line.replaceAll('\\u00a0', ' '));
        """, title, label, index)


def misfits(driver: webdriver.Chrome) -> list[str]:
    """The words of tables and lists that are broken, or cannot be seen without scrolling sideways."""
    return driver.execute_script(FIND_MISFITS)


def scrolls_sideways(driver: webdriver.Chrome) -> bool:
    return driver.execute_script("return document.documentElement.scrollWidth > innerWidth")
