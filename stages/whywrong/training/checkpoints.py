"""Training's progress on disk, under a name that only the same work can have."""

import json
from hashlib import sha256
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor

from whywrong.backends.distributed import from_first, gather, rank
from whywrong.errors import InputError
from whywrong.files import atomic

_MOMENTS = ("exp_avg", "exp_avg_sq")


def fingerprint(*inputs: object) -> str:
    digest = sha256()
    for item in inputs:
        digest.update(repr(item).encode())
    if len(set(gather(digest.hexdigest()))) > 1:
        raise InputError("the machines differ in their params, data or code")
    return digest.hexdigest()[:32]


class Checkpoint:
    """Whole tensors, so that any number of processes can resume from it."""

    def __init__(self, path: Path, optimizer: torch.optim.Optimizer) -> None:
        self.path = path
        self._state = optimizer.state
        self._weights = [weight for group in optimizer.param_groups for weight in group["params"]]

    def save(self, losses: list[float], finished: bool) -> None:
        tensors = {}
        for number, weight in enumerate(self._weights):
            moments = {} if finished else self._state.get(weight, {})
            for name, tensor in {"weight": weight, **moments}.items():
                whole = tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
                if rank() == 0:
                    tensors[f"{number}.{name}"] = whole.detach().cpu().contiguous()
        if rank() == 0:
            with atomic(self.path) as draft:
                save_file(tensors, draft, {"losses": json.dumps(losses)})

    @torch.no_grad()
    def restore(self) -> list[float]:
        """Returns the loss of each step taken so far."""
        tensors: dict[str, Tensor] = {}
        losses: list[float] = []
        if rank() == 0 and self.path.is_file():
            with safe_open(self.path, "pt") as file:
                tensors, losses = file.get_tensors(), json.loads(file.metadata()["losses"])
        tensors, losses = from_first((tensors, losses))
        for number, weight in enumerate(self._weights if tensors else []):
            weight.copy_(_placed(tensors[f"{number}.weight"], weight))
            if (step := tensors.get(f"{number}.step")) is not None:
                moments = {name: _placed(tensors[f"{number}.{name}"], weight) for name in _MOMENTS}
                self._state[weight] = {"step": step.to(weight.device, copy=True), **moments}
        return losses


def _placed(tensor: Tensor, like: Tensor) -> Tensor:
    tensor = tensor.to(like.device, copy=True)
    if isinstance(like, DTensor):
        return distribute_tensor(tensor, like.device_mesh, like.placements)
    return tensor
