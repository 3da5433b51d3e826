"""The device and number format that this machine runs fastest."""

import gc

import torch

from whywrong.backends.settings import Runtime


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(runtime: Runtime) -> torch.dtype:
    """bfloat16 is several times faster than float32 where native, and as much slower where not."""
    if runtime.dtype != "auto":
        return torch.bfloat16 if runtime.dtype == "bfloat16" else torch.float32
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def free_memory() -> None:
    """Before a model loads. The last one may linger in a cycle, or in torch's cache on the GPU."""
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


def autocast(runtime: Runtime) -> torch.autocast:
    """Multiply in the compute dtype, while the weights that train stay in float32."""
    enabled = compute_dtype(runtime) == torch.bfloat16
    return torch.autocast(device().type, torch.bfloat16, enabled=enabled)
