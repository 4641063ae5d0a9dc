"""Agents that submit one sweep after another, and wait for each through the real client."""

import threading
import time
from collections import Counter

from cstai_daemon.client.call import request
from tests.support.tasks import sweep_task

_SWEEP_SIZES = (1, 3, 5, 8, 13)
_SHARED_FRACTION = 0.1
_MAX_SETBACKS_PER_SWEEP = 50


def deal_sweeps(chance, clients, points):
    """For each client, its sweeps' lengths. Some repeat a recent one, to be shared or cached."""
    unused = [length / 1000 for length in chance.sample(range(35_000, 140_000), points)]
    hands, dealt = [[] for _ in range(clients)], []
    while len(dealt) < points:
        recent = list(dict.fromkeys(dealt[-30:]))
        chance.shuffle(recent)
        sweep = [
            (recent if recent and chance.random() < _SHARED_FRACTION else unused).pop()
            for _ in range(min(chance.choice(_SWEEP_SIZES), points - len(dealt)))
        ]
        min(hands, key=lambda hand: sum(map(len, hand))).append(sweep)
        dealt += sweep
    return hands


class Client(threading.Thread):
    """Half of its sweeps retry a lost solve by themselves. The others it resumes."""

    def __init__(self, name, sweeps, daemon):
        super().__init__(name=name, daemon=True)
        self.sweeps, self.answers, self.setbacks = sweeps, [], Counter()
        self._home, self._cwd = daemon.home, str(daemon.cwd)

    def run(self):
        for number, lengths in enumerate(self.sweeps):
            task = sweep_task(lengths, retry_interrupted=number % 2 == 0)
            self.answers.append(self._complete(task, f"{self.name}/{number}"))

    def _complete(self, task, name):
        submission = {"task": task | {"output_dir": name}, "request_id": name}
        answer = self._ask("run", submission)
        for _ in range(_MAX_SETBACKS_PER_SWEEP):
            if answer.get("execution_status") == "COMPLETED":
                break
            self.setbacks[answer.get("error_type")] += 1
            time.sleep(0.2)
            if answer.get("error_type") == "SOLVE_INTERRUPTED":
                answer = self._ask("resume", {"run_id": answer["run_id"]})
            elif answer.get("finished"):
                break
            else:
                answer = self._ask("run", submission)
        return answer

    def _ask(self, action, params):
        return request(action, params | {"client": self.name, "cwd": self._cwd}, home=self._home)
