"""Quantized weights as ordinary ones, for where transformers has no fast kernel for them.

On a CPU its own loader computes in float16, which is many times slower, and for AWQ it needs a
further package. The values are those that a kernel would use, but they take their full memory.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

_AWQ_ORDER = (0, 4, 1, 5, 2, 6, 3, 7)


def unpacked_weights(folder: Path, scheme: dict[str, Any], dtype: Any) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for path in sorted(folder.glob("*.safetensors")):
        tensors |= load_file(path)
    awq = scheme["quant_method"] == "awq"
    for layer in [key.removesuffix(".qweight") for key in tensors if key.endswith(".qweight")]:
        levels, zeros, scales = (
            tensors.pop(f"{layer}.{part}") for part in ("qweight", "qzeros", "scales")
        )
        tensors.pop(f"{layer}.g_idx", None)
        if awq:
            levels, zeros = _nibbles(levels, _AWQ_ORDER), _nibbles(zeros, _AWQ_ORDER)
        else:  # GPTQ's packing, which stores each zero less one.
            levels, zeros = _nibbles(levels.T, range(8)).T, _nibbles(zeros, range(8)) + 1
        groups = levels.unflatten(0, (len(scales), -1))  # [groups, group size, outputs]
        weight = (groups - zeros[:, None]) * scales[:, None].float()
        tensors[f"{layer}.weight"] = weight.flatten(0, 1).T.contiguous().to(dtype)
    return tensors


def _nibbles(words: Tensor, order: Any) -> Tensor:
    """[rows, columns] of 32 bits, as [rows, 8 × columns] of 4."""
    shifts = 4 * torch.tensor(list(order), dtype=torch.int32)
    return ((words[..., None] >> shifts) & 15).flatten(1)
