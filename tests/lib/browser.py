# SPDX-License-Identifier: MIT
"""One headless Chromium, driven through its DevTools pipe."""
import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from etaptest import skip

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--hide-scrollbars",
         "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND")
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
             "ArrowDown": 40, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36}
SHIFT = 8


class Browser:
    """Use it in a `with`. An exception in a page's script, or a breach of its security policy, fails the test."""

    breaches = None  # a test that expects some makes it a list

    def __enter__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser") or skip("no chromium on PATH")
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium wants the two ends as descriptors 3 and 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *FLAGS, "--remote-debugging-pipe",
             f"--user-data-dir={self._profile.name}", *["--no-sandbox"] * (os.geteuid() == 0)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._unread, self._serial, self._events, self._session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Log.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        return self

    def __exit__(self, *failure):
        self._process.stdin.close()
        self._process.terminate()
        self._process.wait()
        self._profile.cleanup()

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message
        if message.get("method") == "Log.entryAdded" and message["params"]["entry"]["source"] == "security":
            assert self.breaches is not None, message
            self.breaches.append(message["params"]["entry"]["text"])
        self._events.append(message.get("method"))
        return message

    def call(self, method, **params):
        self._serial += 1
        self._process.stdin.write(json.dumps({"id": self._serial, "method": method, "params": params,
                                              **self._session}).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != self._serial:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path, width=1200):
        self.resize(width)
        self._load("Page.navigate", url=Path(path).resolve().as_uri())

    def reload(self):
        self._load("Page.reload")

    def _load(self, method, **params):
        self._events.clear()
        self.call(method, **params)
        while "Page.loadEventFired" not in self._events:
            self._receive()
        self.wait("!all('[aria-busy]').length")

    def wait(self, condition):
        self.value(f"new Promise(function look(done) {{ ({condition}) ? done() : setTimeout(look, 5, done); }})")

    def resize(self, width, height=900):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def settle(self):
        """Until the page has been drawn, and so has seen its new size."""
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def value(self, expression):
        """Of JavaScript, in which all(SELECTOR) gives an array. A promise is waited for."""
        result = self.call("Runtime.evaluate", returnByValue=True, awaitPromise=True,
                           expression=f"(all => {expression})(s => [...document.querySelectorAll(s)])")
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def texts(self, selector):
        """With a tab after each cell of a table."""
        return self.value(f"all({json.dumps(selector)}).map(e => e.cells ? "
                          "[...e.cells].map(c => c.textContent).join('\\t') : e.textContent)")

    def press(self, *keys):
        """As in "Enter" or "Shift+ArrowUp"."""
        for chord in keys:
            key = chord.removeprefix("Shift+")
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key], "modifiers": SHIFT * (key != chord)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def box(self, selector, text=""):
        """Left, top, width and height of the first such element that has the text, once it is in sight."""
        return self.value(f"(e => (e.scrollIntoView({{block: 'nearest'}}), (r => [r.x, r.y, r.width, r.height])"
                          f"(e.getClientRects()[0])))(all({json.dumps(selector)})"
                          f".find(e => e.textContent.includes({json.dumps(text)})))")

    def drag(self, start, end):
        """With the mouse, between two points of the window."""
        steps = [("mousePressed", start), *[("mouseMoved", end)] * (start != end), ("mouseReleased", end)]
        for kind, (x, y) in steps:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1,
                      buttons=int(kind != "mouseReleased"))

    def click(self, selector, text=""):
        left, top, width, height = self.box(selector, text)
        self.drag(*[(left + width / 2, top + height / 2)] * 2)

    def go(self, steps):
        """Back or forward, within the page."""
        self.value(f"new Promise(done => {{ addEventListener('popstate', () => done()); history.go({steps}); }})")

    def pdf(self):
        """With the settings that the print dialog starts with."""
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def screenshot(self, path, height=None):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        size["height"] = height or size["height"]
        shot = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip={**size, "scale": 1})
        Path(path).write_bytes(base64.b64decode(shot["data"]))
