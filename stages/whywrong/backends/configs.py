"""What a model's config.json says about its size, with no weights loaded and no torch."""

from pathlib import Path
from typing import Any

from whywrong.backends.weights import locate, split_revision
from whywrong.errors import InputError
from whywrong.files import read_json

Config = dict[str, Any]
_GATED = ("gemma2", "llama", "mistral", "qwen2", "qwen3")
"""Architectures whose MLP is gate_proj, up_proj and down_proj, and so can be padded."""


def read_config(name: str) -> Config:
    source, revision = split_revision(locate(name).base)
    if Path(source).is_dir():
        return read_json(Path(source, "config.json"))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # Slow to import.

    try:
        cached = try_to_load_from_cache(source, "config.json", revision=revision)
        found = isinstance(cached, str) and cached
        return read_json(found or hf_hub_download(source, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name}: {str(error).splitlines()[0]}") from None


def parameters(config: Config, layers: int | None) -> tuple[int, int]:
    """Roughly how many are in the embeddings, and how many in the layers. Unknown ones are 0."""
    hidden, heads = config.get("hidden_size", 0), config.get("num_attention_heads", 1)
    size = config.get("head_dim") or hidden // heads
    attention = 2 * hidden * size * (heads + (config.get("num_key_value_heads") or heads))
    matrices = 3 if "num_key_value_heads" in config else 2
    mlp = matrices * hidden * config.get("intermediate_size", 0)
    tables = 1 if config.get("tie_word_embeddings", True) else 2
    depth = layers or config.get("num_hidden_layers", 0)
    return tables * hidden * config.get("vocab_size", 0), depth * (attention + mlp)


def padded_width(config: Config, group_size: int, gpus: int) -> int | None:
    """The MLP width at which each GPU gets whole groups, if it differs from the model's own.

    No other width can be padded. auto-round would report success and export a broken model.
    """
    if "hidden_size" not in config or "intermediate_size" not in config:
        raise InputError(f"{config.get('model_type')} models cannot be quantized")
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    if heads % gpus:
        raise InputError(f"gpus is {gpus}, which does not divide the {heads} attention heads")
    widths = {
        "hidden size": hidden,
        "attention width per GPU": heads // gpus * (config.get("head_dim") or hidden // heads),
    }
    if config["model_type"] not in _GATED:
        widths["MLP width per GPU"] = config["intermediate_size"] / gpus
    for what, width in widths.items():
        if width % group_size:
            raise InputError(f"group_size {group_size} does not divide the {what} of {width:g}")
    extra = -config["intermediate_size"] % (group_size * gpus)
    return config["intermediate_size"] + extra if extra else None
