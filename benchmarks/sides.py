"""One side of a race, in a process of its own, so that its peak memory is its own."""

import json
import os
import subprocess
import sys
import time
from importlib import import_module

import numpy as np
import psutil


class Side:
    def __init__(self, name, python, *arguments):
        command = [python, __file__, name, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen(command, text=True, **pipes)
        self.name = name
        self.rounds = []
        self._ask(-1)

    def run(self, number):
        self.rounds.append(self._ask(number))

    def close(self):
        """Returns the peak memory of the process and its children, in bytes."""
        root = psutil.Process(self._process.pid)
        family = [root, *root.children(recursive=True)]
        peak = sum(_peak(process.pid) for process in family)
        for process in family:
            process.kill()
        self._process.wait()
        return peak

    def _ask(self, number):
        print(number, file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            sys.exit(f"{self.name} failed")
        return json.loads(reply)


def _peak(pid):
    with open(f"/proc/{pid}/status") as status:  # noqa: PTH123
        return next((1024 * int(line.split()[1]) for line in status if "VmHWM" in line), 0)


def serve(name, folder, size, rationale):
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries print.
    from inputs import Inputs

    module, function = name.split(".")
    work = getattr(import_module(module), function)(Inputs(folder, int(size), rationale))
    for number in map(int, sys.stdin):
        start = time.perf_counter()
        result, operations = work(number)
        seconds = time.perf_counter() - start
        if callable(result):  # Slow to find, so only in the first round.
            result = result() if number == 0 else 0
        reply = {
            "seconds": seconds,
            "result": np.asarray(result).tolist(),
            "operations": operations,
        }
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
