"""Drives headless Chromium through its DevTools pipe, with real mouse and key events."""

import json
import os
import shutil
import subprocess

PROGRAM = os.environ.get("CHROMIUM") or shutil.which("chromium")
OPTIONS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
             --disable-component-update --disable-sync --remote-debugging-pipe
             --window-size=1300,900"""


class Browser:
    def __init__(self, folder):
        options = OPTIONS.split() + ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", PROGRAM, *options]
            + [f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.session = {}
        self._send("Browser.close", {})
        self.process.communicate(timeout=60)

    def _send(self, method, parameters):
        command = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()

    def _receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has stopped"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message["method"])
        return message

    def call(self, method, **parameters):
        self._send(method, parameters)
        while "id" not in (message := self._receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path, scripts=True, theme="light"):
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while "Page.loadEventFired" not in self.events:
            self._receive()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def drag(self, start, end):
        steps = [("Moved", start), ("Pressed", start), ("Moved", end), ("Released", end)]
        for kind, (x, y) in steps:
            where = dict(x=x, y=y, button="left", clickCount=1)
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", **where)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def type(self, text):
        self.call("Input.insertText", text=text)
