"""Headless Chromium, driven over a pipe by its DevTools protocol. It can reach only 127.0.0.1."""

import json
import os
import select
import signal

from cluster_harness import TIMEOUT_SECONDS, wait_until

FLAGS = [
    "--remote-debugging-pipe",
    "--no-sandbox",  # Which root cannot have. It opens only the tests' own pages.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-sync",
    "--metrics-recording-only",
    "--no-first-run",
    "--no-pings",
    "--window-size=1280,900",
]


class Browser:
    """One tab. `complaints` gathers its uncaught errors, and what the browser refused it."""

    def __init__(self, folder):
        self.complaints = []
        self._received = b""
        self._calls = 0
        self._session = {}
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()
        # It wants the pipe as descriptors 3 and 4. Going by way of 0 and 1 overwrites neither.
        moves = [(commands, 0), (replies, 1), (0, 3), (1, 4)]
        actions = [(os.POSIX_SPAWN_DUP2, *move) for move in moves]
        log = (os.POSIX_SPAWN_OPEN, 1, folder / "log", os.O_WRONLY | os.O_CREAT, 0o600)
        command = ["chromium-headless-shell", *FLAGS, f"--user-data-dir={folder}/profile"]
        self._process = os.posix_spawnp(
            command[0],
            command,
            {"PATH": os.environ["PATH"], "HOME": str(folder)},
            file_actions=[*actions, log, (os.POSIX_SPAWN_DUP2, 1, 2)],
            setpgroup=0,
        )
        os.close(commands)
        os.close(replies)

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")
        self.call("Log.enable")
        return self

    def __exit__(self, *_):
        os.killpg(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        os.close(self._commands)
        os.close(self._replies)

    def _receive(self):
        while b"\0" not in self._received:
            assert select.select([self._replies], [], [], TIMEOUT_SECONDS)[0], "Chromium is silent"
            more = os.read(self._replies, 1 << 20)
            assert more, "Chromium has ended"
            self._received += more
        message, _, self._received = self._received.partition(b"\0")
        return json.loads(message)

    def call(self, method, **parameters):
        self._calls += 1
        call = {"id": self._calls, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(call).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            event = message.get("params", {})
            if "exceptionDetails" in event or event.get("entry", {}).get("source") == "security":
                self.complaints.append(event)
        assert "error" not in message, message
        return message["result"]

    def run(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, url):
        """Afresh, even if only the fragment differs."""
        for address in ("about:blank", url):
            self.call("Page.navigate", url=address)
            loaded = f"location.href == {json.dumps(address)} && document.readyState == 'complete'"
            wait_until(lambda: self.run(loaded))  # noqa: B023

    def texts(self, selector):
        """Of those that match and can be seen."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.run(f"{found}.filter((e) => e.checkVisibility()).map((e) => e.textContent)")

    def wait_for(self, selector, holds=bool):
        """Returns those texts, once they meet the condition."""
        last = []

        def met():
            last[:] = self.texts(selector)
            return holds(last)

        wait_until(met, lambda: f"{selector}: {last}, {self.complaints}", timeout=60)
        return last

    def click(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).click()")

    def enter(self, selector, value):
        self.run(
            f"{{ const field = document.querySelector({json.dumps(selector)});"
            f"field.value = {json.dumps(value)};"
            "for (const type of ['input', 'change']) field.dispatchEvent(new Event(type)); }"
        )
