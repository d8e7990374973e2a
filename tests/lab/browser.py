"""The status page in Chromium."""

import os
import shutil
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .net import eventually
from .proxy import Proxy


def start_chromium() -> Any:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    for flag in [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        *(["no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("acceptInsecureCerts", True)  # each test has an authority of its own
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service("chromedriver"), options=options)


class Page:
    def __init__(self, browser: Any) -> None:
        self.browser = browser
        self.resize(1360, 1020)

    def resize(self, width: int, height: int) -> None:
        self.browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False},
        )

    def open(self, proxy: Proxy, place: str = "", login: str = "", scheme: str = "http") -> None:
        self.browser.get("about:blank")
        self.browser.get(f"{scheme}://{login}127.0.0.1:{proxy.admin_port}/{place}")
        eventually("the page's first answer", lambda: self.texts("#health .tag"))

    def run(self, script: str, *arguments: object) -> Any:
        return self.browser.execute_script(script, *arguments)

    def texts(self, selector: str) -> list[str]:
        """Of the elements that can be seen."""
        return list(
            self.run(
                "return [...document.querySelectorAll(arguments[0])]"
                ".filter((e) => e.checkVisibility()).map((e) => e.innerText)",
                selector,
            )
        )

    def text(self, selector: str) -> str:
        """The same, joined, with single spaces."""
        return " ".join(" ".join(self.texts(selector)).split())

    def box(self, selector: str) -> dict[str, float]:
        return dict(
            self.run("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)
        )

    def shows(self, selector: str, text: str) -> None:
        """Has the page refresh, without waiting for its timer, until these elements hold the text."""

        def is_shown() -> bool:
            self.browser.execute_async_script(
                "import('./status.js').then((page) => page.refresh()).then(arguments[0])"
            )
            return text in self.text(selector)

        try:
            eventually(f"'{text}' in {selector}", is_shown)
        except AssertionError:
            print(self.text("body"))
            raise

    def choose(self, name: str) -> None:
        self.browser.find_element("id", "frameworks").find_element("link text", name).click()
        eventually("its explanation", lambda: self.texts("#explanation h2") == [name])

    def filter(self, text: str, expected: list[str]) -> None:
        """Types the text in place of the filter's, and waits for these frameworks."""
        field = self.browser.find_element("id", "filter")
        self.run("arguments[0].select()", field)
        field.send_keys(text)
        eventually(f"{expected} for '{text}'", lambda: self.texts("#frameworks a") == expected)

    def picture(self, name: str) -> None:
        """Saves one in the folder that SCREENSHOTS names, if it is set."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")
