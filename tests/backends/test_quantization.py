"""Quantization by real auto-round."""

import pytest
import torch
from auto_round.export.export_to_awq.utils import dequantize_gemm
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from projects import FLOAT32, job, reranker_settings, save_reranker
from whywrong.backends.loading import load_merged, load_model, load_tokenizer
from whywrong.backends.quantizing import calibration_samples, pad_mlp, quantize
from whywrong.backends.runtimes import load_scorer
from whywrong.backends.settings import Quantization
from whywrong.data import schema
from whywrong.files import read_json
from whywrong.reranking.loading import load_reranker
from whywrong.reranking.prompted import TRAINING_PROMPTS, PromptedReranker

IDS = torch.arange(10, 40)[None]


def quantized(source, folder, **changes):
    scheme = Quantization(model="source", **changes)
    return quantize(source, scheme, read_json(source / TRAINING_PROMPTS), folder)


@pytest.fixture(scope="module")
def exports(models, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    settings = reranker_settings(
        model=models.wide, list_sizes=[4], training={"learning_rate": 0.01}
    )
    source = save_reranker(settings, data, job(folder), folder / "source")
    variants = {"tuned": {}, "rounded": {"iterations": 0}, "awq": {"format": "awq"}}
    for name, changes in variants.items():
        quantized(source, folder / name, **{"group_size": 128, "iterations": 30} | changes)
    return folder


def test_a_quantized_reranker_keeps_its_adapter_and_tuning_beats_rounding(exports, models, real):
    rows, names = schema.records(real[::8]), ["Adds", "Halves", "Rounds", "Doubles"]
    prompter = load_reranker(exports / "source", FLOAT32).prompter

    def scores(folder):
        reranker = PromptedReranker(load_scorer(str(folder), FLOAT32, None), prompter)
        return reranker.log_probs(rows, [names] * len(rows))

    adapted, base, errors = scores(exports / "source"), scores(models.wide), {}
    for name in ("tuned", "awq", "rounded"):
        found = scores(exports / name)
        errors[name] = abs(found - adapted).mean()
        assert errors[name] < 0.8 * abs(found - base).mean()
    assert 0 < max(errors["tuned"], errors["awq"]) < errors["rounded"]


def test_plain_rounding_moves_a_merged_weight_by_a_quarter_of_a_step_on_average(exports):
    """An export that lost the adapter, or mixed up its levels, would be further."""
    merged = load_merged(str(exports / "source")).network.state_dict()
    rounded = load_model(str(exports / "rounded"), FLOAT32, causal=True).network.state_dict()
    for layer in ("q", "k", "v", "o"):
        name = f"model.layers.0.self_attn.{layer}_proj.weight"
        step = merged[name].abs().amax(dim=1, keepdim=True) / 8  # Each row is one group of 128.
        assert ((rounded[name] - merged[name]).abs() / step).mean() == pytest.approx(0.25, abs=0.02)


def test_unpacked_weights_are_those_of_auto_rounds_own_loaders(exports):
    ours = load_model(str(exports / "tuned"), FLOAT32, causal=True).network
    theirs = AutoModelForCausalLM.from_pretrained(exports / "tuned", device_map="cpu")
    assert ours.config.intermediate_size == 128
    torch.testing.assert_close(ours(IDS).logits, theirs(IDS).logits.float(), atol=0.1, rtol=0)

    layer, stored = "model.layers.0.mlp.down_proj", load_file(exports / "awq/model.safetensors")
    parts = (stored[f"{layer}.{part}"] for part in ("qweight", "qzeros", "scales"))
    weights = load_model(str(exports / "awq"), FLOAT32, causal=True).network.state_dict()
    torch.testing.assert_close(weights[f"{layer}.weight"].half().T, dequantize_gemm(*parts, 4, 128))


def test_an_export_holds_only_the_layers_that_were_kept_and_is_smaller(data, tmp_path):
    settings = reranker_settings(layers=1, max_lists=2, list_sizes=[2])
    source = save_reranker(settings, data, job(tmp_path), tmp_path / "source")
    sizes = quantized(source, tmp_path / "small", iterations=0)
    # The layer has 3.54 million weights, and each loses 12 bits but for its group's scale.
    assert sizes["megabytes_before"] - sizes["megabytes"] == pytest.approx(5.2, abs=0.1)


@pytest.mark.parametrize("kind", ["decoder", "qwen", "qwen3", "mistral", "gemma"])
def test_padding_the_mlp_leaves_the_outputs_unchanged(models, kind, tmp_path):
    network = load_merged(getattr(models, kind)).network
    before = network(IDS).logits
    pad_mlp(network, 192)
    network.save_pretrained(tmp_path)
    padded = AutoModelForCausalLM.from_pretrained(tmp_path)
    assert padded.model.layers[0].mlp.down_proj.in_features == 192
    torch.testing.assert_close(padded(IDS).logits, before)


def test_calibration_prompts_keep_their_endings(models):
    prompts = [[5, 6, 7], [8] * 700 + [9]]
    samples = calibration_samples(prompts, load_tokenizer(models.qwen))
    assert [s["input_ids"][s["attention_mask"].bool()].tolist() for s in samples] == prompts
    assert {sample["input_ids"].shape for sample in samples} == {(1, 703)}
