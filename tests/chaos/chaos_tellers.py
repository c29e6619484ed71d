"""Keeps clients of transactions running, each until it kills itself at a step of a commit."""

import itertools
import random
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from chaos_cluster import STELE

TELLER = STELE.parent / "tests/chaos/chaos_teller"
CHECKER = STELE.parent / "tests/isolation/isolation_check"
TIMEOUT_SECONDS = 300
LANES = 3
UNFINISHED = 3


class Tellers:
    def __init__(self, addresses, folder, seed):
        self.addresses, self.folder, self.seed = addresses, folder, seed
        moments = subprocess.check_output([TELLER, "moments"], text=True).splitlines()
        self.deaths = {f"clients killed {moment}": moment for moment in moments}
        self.lanes = []
        self.stopping = threading.Event()
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._counts = Counter()
        self._unsettled = []  # The histories of those that have ended.

    def run(self, *job):
        """Gives its exit status and its history."""
        number = next(self._numbers)
        history = self.folder / f"t{number}.txt"
        command = [TELLER, self.addresses, history, str(self.seed * 10**6 + number), *job]
        with (self.folder / "errors.log").open("a") as log:
            status = subprocess.run(command, stderr=log, timeout=TIMEOUT_SECONDS).returncode
        assert status in (0, UNFINISHED, -signal.SIGKILL), f"t{number} failed: see {log.name}"
        return status, history

    def work(self, luck):
        while not self.stopping.wait(luck.uniform(0, 0.3)):
            with self._lock:
                death = min(luck.sample(list(self.deaths), 5), key=self._counts.__getitem__)
            status, history = self.run("work", self.deaths[death])
            with self._lock:
                self._counts[death] += status == -signal.SIGKILL
                self._counts["transactions"] += history.read_text().count(" committed\n")
                self._unsettled.append(history)

    def ask_now_and_then(self, luck):
        """Some questions come before the sweeper, and some after it."""
        while not self.stopping.wait(luck.uniform(0, 6)):
            self.ask()

    def ask(self):
        with self._lock:
            histories = self._unsettled[:]
        answered = self.run("ask", *histories)[0] == 0
        with self._lock:
            del self._unsettled[: len(histories) * answered]
        return answered

    def counts(self):
        for lane in self.lanes:
            if lane.done():
                lane.result()
        with self._lock:
            return self._counts.copy()

    def finish(self):
        """Returns the problems of the history."""
        self.stopping.set()
        for lane in self.lanes:
            lane.result()
        assert self.ask(), "some outcomes cannot be learnt"
        assert self.run("close")[0] == 0, "the last state cannot be read"
        histories = [path.name for path in self.folder.glob("t*.txt")]
        return subprocess.check_output(
            [CHECKER, *histories], cwd=self.folder, text=True, timeout=TIMEOUT_SECONDS
        ).splitlines()


@contextmanager
def running_tellers(cluster, folder, seed):
    folder.mkdir()
    tellers = Tellers(",".join(node.address for node in cluster.nodes), folder, seed)
    assert tellers.run("open")[0] == 0, "the bank cannot be opened"
    jobs = [tellers.work] * LANES + [tellers.ask_now_and_then]
    with ThreadPoolExecutor(len(jobs)) as pool:
        tellers.lanes = [
            pool.submit(job, random.Random(f"{seed}/{i}")) for i, job in enumerate(jobs)
        ]
        try:
            yield tellers
        finally:
            tellers.stopping.set()
