"""Where the time of our side of one heat goes, by torch operator."""

import sys
import time
from importlib import import_module

import torch

from inputs import Inputs
from race import HEATS


def main(data, name):
    heat = HEATS[name]
    ours = next(iter(heat.jobs.values()))[0]
    work = getattr(import_module(heat.module), ours)(Inputs(data, heat.rows, heat.rationale))
    work(-1)
    with torch.profiler.profile() as profile:
        start = time.perf_counter()
        work(0)
        seconds = time.perf_counter() - start
    shares = {each.key: each.self_cpu_time_total / 1e6 / seconds for each in profile.key_averages()}
    shares["outside torch"] = 1 - sum(shares.values())
    for key in sorted(shares, key=shares.get, reverse=True)[:8]:
        print(f"{shares[key]:4.0%}  {key}")


if __name__ == "__main__":
    main(*sys.argv[1:])
