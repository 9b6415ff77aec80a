"""Drives the page in headless Chromium, as a person does."""

import os
import shutil
import time

from harness import eventually, need

try:
    from selenium import webdriver
    from selenium.common.exceptions import StaleElementReferenceException
    from selenium.webdriver.chrome.service import Service
except ImportError:
    webdriver = None


class Browser:
    def __init__(self, downloads):
        need(
            webdriver and shutil.which("chromium") and shutil.which("chromedriver"),
            "chromium, chromium-driver and python3-selenium",
        )
        self.downloads = downloads
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for argument in (
            "--headless=new",
            "--window-size=1280,900",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-proxy-server",
            # Made-up sites lead to this host, and no other name leads anywhere.
            "--host-resolver-rules=MAP *.invalid 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        ):
            options.add_argument(argument)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium has none for root.
        options.add_experimental_option(
            "prefs", {"download.default_directory": str(downloads)}
        )
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        self.driver = webdriver.Chrome(
            service=Service(shutil.which("chromedriver")), options=options
        )
        self.expected_errors = []

    def sign_in(self, vault, token=None):
        """By link, as the owner of the token."""
        self.url = vault.info["http"]
        code = vault.http("POST", "/sign-in-codes", {}, token=token).json["code"]
        self.driver.get("about:blank")
        self.driver.get(f"{self.url}/#sign-in={code}")
        self.find(".bar")

    def go(self, place):
        """Returns once the page has left its view for that one."""
        self.run(
            """if (location.hash === arguments[0]) return;
            location.hash = arguments[0];
            return new Promise(resolve => addEventListener('hashchange', () => resolve()))""",
            f"#{place}",
        )

    def open_task(self, task):
        self.go(f"/task/{task['task_id']}")
        self.find(".title h1")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)",
            selector,
        )

    def find(self, selector, text=""):
        """Waits for a visible element that has the text."""
        script = """return [...document.querySelectorAll(arguments[0])].find(
            e => e.checkVisibility() && e.textContent.includes(arguments[1]))"""
        try:
            return eventually(
                lambda: self.run(script, selector, text),
                f"{selector} with {text!r}",
                30,
            )
        except AssertionError as error:
            error.add_note(self.run("return document.body.innerText")[:3000])
            raise

    def with_element(self, selector, text, action):
        while True:
            try:
                return action(self.find(selector, text))
            except StaleElementReferenceException:
                time.sleep(0.05)  # The page drew it afresh meanwhile.

    def click(self, selector, text=""):
        def press(element):
            self.run("arguments[0].scrollIntoView({block: 'center'})", element)
            element.click()

        self.with_element(f":is({selector}):not(:disabled)", text, press)

    def type(self, selector, text):
        def fill(field):
            field.clear()
            field.send_keys(text)

        self.with_element(selector, "", fill)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(
            *(getattr(webdriver.Keys, key) for key in keys)
        ).perform()

    def resize(self, width, height, phone=False):
        self.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone},
        )

    def complaints(self):
        """What the console has had since the last call: exceptions, CSP violations, failed loads."""
        expected, self.expected_errors = self.expected_errors, []
        return [
            entry["message"]
            for entry in self.driver.get_log("browser")
            if entry["level"] in ("SEVERE", "WARNING")
            and not any(text in entry["message"] for text in expected)
        ]
