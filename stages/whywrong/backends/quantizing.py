"""A causal model's weights in 4 bits, by auto-round."""

import logging
from pathlib import Path
from typing import Any

import torch
from auto_round import AutoRound, RTNConfig, SignRoundConfig
from torch.nn.functional import pad

from whywrong.backends.configs import padded_width
from whywrong.backends.hardware import device
from whywrong.backends.loading import load_merged
from whywrong.backends.settings import Quantization
from whywrong.backends.tokens import Tokens
from whywrong.backends.weights import RECORD
from whywrong.files import read_json, write_json


def quantize(
    source: Path, settings: Quantization, prompts: list[Tokens], folder: Path
) -> dict[str, float]:
    """Write the model in `source` to `folder`. Returns its sizes, the first at 16 bits."""
    model = load_merged(str(source))
    # Or auto-round copies back from the base what it thinks the export lost: any layers cut off.
    model.network.name_or_path = model.network.config.name_or_path = ""
    logging.getLogger("autoround").setLevel(logging.ERROR)
    before = 2 * model.network.num_parameters()
    width = padded_width(model.network.config.to_dict(), settings.group_size, settings.gpus)
    if width:
        pad_mlp(model.network, width)
    samples = calibration_samples(prompts[: settings.samples], model.tokenizer)
    tuned = SignRoundConfig(iters=settings.iterations, group_size=settings.group_size)
    plain = RTNConfig(group_size=settings.group_size, disable_opt_rtn=True)
    rounder = AutoRound(
        model.network,
        model.tokenizer,
        scheme="W4A16",
        alg_configs=tuned if settings.iterations else plain,
        dataset=samples,
        nsamples=len(samples),
        seqlen=samples[0]["input_ids"].shape[1],
        batch_size=min(settings.batch_size, len(samples)),
        device_map=device().type,
        low_cpu_mem_usage=False,  # Or it parks layers in a folder of its own choosing.
        enable_torch_compile=False,
    )
    kind = {"auto_round": "auto_round", "awq": "auto_awq"}[settings.format]
    rounder.quantize()
    for table in (model.network.get_input_embeddings(), model.network.get_output_embeddings()):
        table.bfloat16()  # They stay unquantized, and in float32 would outweigh all the rest.
    rounder.save_quantized(str(folder), format=kind)
    write_json(folder / RECORD, read_json(source / RECORD) | {"base": None, "layers": None})
    after = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    return {"megabytes_before": round(before / 1e6, 2), "megabytes": round(after / 1e6, 2)}


def calibration_samples(prompts: list[Tokens], tokenizer: Any) -> list[dict[str, torch.Tensor]]:
    """Padded to one width. auto-round would drop a shorter prompt and cut a longer one's ending.

    It also ignores the last position, so even the longest prompt gets padding after its cue.
    """
    width = max(map(len, prompts)) + 2
    filler = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    return [
        {
            "input_ids": torch.tensor([prompt + [filler] * (width - len(prompt))]),
            "attention_mask": (torch.arange(width) < len(prompt)).long()[None],
        }
        for prompt in prompts
    ]


@torch.no_grad()
def pad_mlp(network: Any, width: int) -> None:
    """Widen each gated MLP with units whose weights are zero, which changes no output."""
    extra = width - network.config.intermediate_size
    for name, layer in network.named_modules():
        if name.endswith(("mlp.gate_proj", "mlp.up_proj")):
            layer.weight.data, layer.out_features = pad(layer.weight, (0, 0, 0, extra)), width
            if layer.bias is not None:
                layer.bias.data = pad(layer.bias, (0, extra))
        elif name.endswith("mlp.down_proj"):
            layer.weight.data, layer.in_features = pad(layer.weight, (0, extra)), width
    network.config.intermediate_size = width
