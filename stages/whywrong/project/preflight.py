"""Find, before any work, a missing extra, or a model that cannot load, be quantized or fit.

Memory is judged by weights and optimiser state alone, so what is refused surely cannot run. What
passes can still run out, and then does so in its first and longest batch.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

import psutil

from whywrong.backends.configs import padded_width, parameters, read_config
from whywrong.backends.settings import Parallelism, Training
from whywrong.errors import InputError
from whywrong.llm.settings import ServerSettings
from whywrong.project.params import Params

_FOUR_BITS = 0.53  # Bytes for a weight, with its share of the scales.


class Machine(NamedTuple):
    memory: float
    gpus: list[float]
    """Each one's memory, in bytes."""


class Need(NamedTuple):
    what: str
    size: float
    gpus: int | None
    """How many hold it between them: 0 is main memory, and None all that there are."""


def this_machine() -> Machine:
    gpus = []
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
        sizes = subprocess.run(query, capture_output=True, text=True).stdout.split()
        gpus = [int(size) * 2.0**20 for size in sizes if size.isdigit()]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        gpus = gpus[: len([each for each in visible.split(",") if each not in ("", "-1")])]
    return Machine(psutil.virtual_memory().total, gpus)


def check_extras(params: Params) -> None:
    engines = {
        f"roles.{name}.engine": params.llm.engines[role.engine_name].kind
        for name, role in params.roles
    }
    for key, kind in (engines | {"inference.engine": params.inference.engine}).items():
        if kind == "vllm" and not find_spec("vllm"):
            raise InputError(f"params.yaml: {key} needs vLLM: install the `vllm` extra")
    for section, name, entry in params.fine_tuned():
        if entry.training.method == "qlora" and not find_spec("bitsandbytes"):
            raise InputError(f"params.yaml: {section}.{name} uses qlora: install the `qlora` extra")


def check_quantization(params: Params) -> None:
    models = {name: entry.model for part, name, entry in params.fine_tuned() if part == "rerankers"}
    for name, entry in params.quantized.items():
        model = models[entry.model]
        try:
            padded_width(read_config(model), entry.group_size, entry.gpus)
        except InputError as error:
            raise InputError(f"params.yaml: quantized.{name}, for {model}: {error}") from None


def check_machine(params: Params, machine: Machine) -> None:
    faults = []
    if machine.gpus and params.trainer.processes > len(machine.gpus):
        faults.append(f"trainer.processes is more than the {len(machine.gpus)} GPUs here")
    for name in sorted(_roles_at_work(params)):
        role = getattr(params.roles, name)
        if params.llm.engines[role.engine_name].kind == "transformers" and _is_awq(
            params, role.model
        ):
            faults.append(f"roles.{name} is an AWQ model: install the `vllm` extra, and use it")
    for what, size, gpus in _needs(params):
        on_gpu = machine.gpus and gpus != 0
        room = sum(machine.gpus[:gpus]) if on_gpu else machine.memory
        if size > room:
            kind = "GPU" if on_gpu else "main"
            faults.append(
                f"{what} needs at least {size / 1e9:.0f} GB of {kind} memory, "
                f"and has {room / 1e9:.0f}"
            )
    if faults:
        advice = "Choose smaller models, or set preflight.memory to false if those stages are done"
        raise InputError("\n".join([*faults, advice]))


def _needs(params: Params) -> Iterator[Need]:
    trainer, inference = params.trainer, params.inference
    world = trainer.processes * trainer.machines
    quantized = {entry.model for entry in params.quantized.values()}
    for section, name, entry in params.fine_tuned():
        key, layers = f"{section}.{name}", getattr(entry, "layers", None)
        size = _size(entry.model, layers, entry.training)
        shard = size / world if trainer.strategy == "fsdp" else size
        yield Need(f"training {key}", shard, None if world == 1 else 1)
        whole = _size(entry.model, layers, None)
        if section == "rerankers" and name in quantized:
            yield Need(f"quantizing {key}", whole, 0)
        elif section != "reasoners" and inference.uses_vllm(
            layers, entry.training.method == "qlora"
        ):
            yield Need(f"running {key}", whole, inference.tensor_parallel)
    for name, role in params.roles:
        engine = params.llm.engines[role.engine_name]
        if not isinstance(engine, ServerSettings) and name in _roles_at_work(params):
            gpus = engine.tensor_parallel if isinstance(engine, Parallelism) else None
            yield Need(f"roles.{name}", _size(_base(params, role.model), None, None), gpus)


def _roles_at_work(params: Params) -> set[str]:
    generations = [entry for entry in params.generations.values() if entry.targets != 0]
    writing = params.writing.limit != 0 and bool(generations)
    at_work = {
        "explainer": params.explanations.limit != 0,
        "reasoner": params.rationales.limit != 0
        or (writing and any(entry.rationales for entry in generations)),
        "writer": writing,
        "solver": writing,
        "judge": params.judge_check.rows or params.imported.judge or writing,
        "ranker": any(step.ask for step in params.steps.values()),
    }
    teachers = {entry.teacher for entry in params.reasoners.values()}
    return {role for role, used in at_work.items() if used or role in teachers}


def _base(params: Params, model: str) -> str:
    """A student does not exist yet, but is as large as the model that it starts from."""
    students = {f"models/reasoners/{name}": entry.model for name, entry in params.reasoners.items()}
    return students.get(model, model)


def _is_awq(params: Params, model: str) -> bool:
    scheme = read_config(_base(params, model)).get("quantization_config", {})
    return scheme.get("quant_method") == "awq"


def _size(model: str, layers: int | None, training: Training | None) -> float:
    config = read_config(model)
    embeddings, body = parameters(config, layers)
    method = training.method if training else None
    if method == "full":
        return 16 * (embeddings + body)  # Weights, gradients and Adam's two moments.
    small = method == "qlora" or "quantization_config" in config
    return 2 * embeddings + (_FOUR_BITS if small else 2) * body
