"""One tab in Chromium or Firefox, started so that it reaches for nothing but the local files that it is given."""

import base64
import json
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path


class Tab:
    """A subclass has `go`, `back`, `run`, `press`, `resize`, `screenshot` and `close`."""

    @classmethod
    def program(cls):
        return next(filter(None, map(shutil.which, cls.programs)), None)

    def each(self, selector, expression="it.innerText"):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})")

    def text(self, selector):
        return self.each(selector)[0]


class Chromium(Tab):
    programs = "chromium", "google-chrome"
    quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"

    def __init__(self, dark=False):
        from playwright.sync_api import sync_playwright

        self.driver, self.trouble = sync_playwright().start(), []
        self.browser = self.driver.chromium.launch(executable_path=self.program(), args=self.quiet.split())
        self.page = page = self.browser.new_page(color_scheme="dark" if dark else "light", offline=True)
        page.on("pageerror", lambda error: self.trouble.append(error))
        page.on("console", lambda message: self.trouble.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("file:", "data:")) or self.trouble.append(sent.url))
        self.go, self.back, self.run = page.goto, page.go_back, page.evaluate
        self.press, self.screenshot = page.keyboard.press, page.screenshot

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def close(self):
        self.browser.close()
        self.driver.stop()


class Firefox(Tab):
    """Driven by its own protocol, Marionette: JSON messages, each after its length. Playwright needs a patched one."""

    programs = "firefox-esr", "firefox"
    keys = (("Tab", "\ue004"), ("End", "\ue010"), ("Home", "\ue011"), ("ArrowRight", "\ue014"))

    def __init__(self, dark=False):
        self.profile, self.trouble = Path(tempfile.mkdtemp()), []
        preferences = {
            "marionette.port": 0,  # any that is free
            "layout.css.prefers-color-scheme.content-override": 0 if dark else 1,
            "network.dns.disabled": True,
            "network.proxy.type": 0,
            "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
            "datareporting.policy.dataSubmissionEnabled": False,
            "extensions.update.enabled": False,
            "media.gmp-manager.updateEnabled": False,
            "dom.push.connection.enabled": False,
        }
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
        (self.profile / "user.js").write_text("".join(lines))
        words = [self.program(), "--headless", "--marionette", "--no-remote", "--offline", "--profile", self.profile]
        self.process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            self.stream = socket.create_connection(("127.0.0.1", self._port()), timeout=180).makefile("rwb")
            self._receive()
            self._send("NewSession")
        except BaseException:
            self.close()
            raise

    def _port(self):
        note = self.profile / "MarionetteActivePort"
        for _ in range(1800):
            if note.exists() and note.read_text():
                return int(note.read_text())
            time.sleep(0.1)
        raise TimeoutError("Firefox has not started")

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **fields):
        message = json.dumps([0, 1, f"WebDriver:{command}", fields]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return (result or {}).get("value")

    def go(self, url):
        self._send("Navigate", url=url)

    def back(self):
        self._send("Back")

    def run(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])

    def press(self, key):
        strokes = [{"type": kind, "value": dict(self.keys)[key]} for kind in ("keyDown", "keyUp")]
        self._send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def resize(self, width, height):
        frame_width, frame_height = self.run("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self._send("SetWindowRect", width=width + frame_width, height=height + frame_height)

    def screenshot(self, full_page=False):
        return base64.b64decode(self._send("TakeScreenshot", full=full_page))

    def close(self):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.profile, ignore_errors=True)
