"""Quantization by real auto-round, and the checks that come before any work."""

import pytest
import torch
from auto_round.export.export_to_awq.utils import dequantize_gemm
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from projects import FLOAT32, SMOL, base_params, everything, job, reranker_settings
from whywrong.backends.configs import padded_width, parameters, read_config
from whywrong.backends.loading import load_merged, load_model, load_tokenizer
from whywrong.backends.quantizing import calibration_samples, pad_mlp, quantize
from whywrong.data import schema
from whywrong.errors import InputError
from whywrong.files import write_json
from whywrong.project.params import Params
from whywrong.project.preflight import Machine, check_machine, check_quantization
from whywrong.reranking.prompted import PromptedReranker
from whywrong.reranking.quantization import Quantization
from whywrong.reranking.training import train_reranker

IDS = torch.arange(10, 40)[None]
QWEN_72B = {
    "model_type": "qwen2", "hidden_size": 8192, "intermediate_size": 29568, "vocab_size": 152064,
    "num_attention_heads": 64, "num_key_value_heads": 8, "num_hidden_layers": 80,
    "tie_word_embeddings": False,
}  # fmt: skip


@pytest.fixture(scope="module")
def exports(models, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    settings = reranker_settings(
        model=models.wide, list_sizes=[4], training={"learning_rate": 0.01}
    )
    trained = train_reranker(
        settings, data, everything(data.real, data.misconceptions), job(folder)
    )
    trained.save(folder / "source")
    variants = {"tuned": {}, "rounded": {"iterations": 0}, "awq": {"format": "awq"}}
    for name, changes in variants.items():
        budget = {"group_size": 128, "iterations": 30} | changes
        scheme = Quantization(**base_params("quantized.listwise4", **budget))
        sizes = quantize(folder / "source", scheme, trained.prompts, folder / name)
        assert sizes["megabytes"] > 0
    return folder


def test_a_quantized_reranker_keeps_its_adapter_and_tuning_beats_rounding(exports, models, real):
    rows, names = schema.records(real[::8]), ["Adds", "Halves", "Rounds", "Doubles"]
    source, *others = (
        PromptedReranker.load(exports / name, FLOAT32).log_probs(rows, [names] * len(rows))
        for name in ("source", "tuned", "awq", "rounded")
    )
    tuned, awq, rounded = (abs(scores - source).mean() for scores in others)
    assert 0 < max(tuned, awq) < rounded < 0.5 * source.std() + 0.2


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
    trained = train_reranker(
        settings, data, everything(data.real, data.misconceptions), job(tmp_path)
    )
    trained.save(tmp_path / "source")
    scheme = Quantization(**base_params("quantized.listwise4", iterations=0))
    sizes = quantize(tmp_path / "source", scheme, trained.prompts, tmp_path / "small")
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


def test_the_padded_width_gives_each_gpu_whole_groups():
    assert [padded_width(QWEN_72B, 128, gpus) for gpus in (1, 2, 8)] == [None, 29696, 29696]


def test_calibration_prompts_keep_their_endings(models):
    prompts = [[5, 6, 7], [8] * 700 + [9]]
    samples = calibration_samples(prompts, load_tokenizer(models.qwen))
    assert [s["input_ids"][s["attention_mask"].bool()].tolist() for s in samples] == prompts
    assert {sample["input_ids"].shape for sample in samples} == {(1, 703)}


def test_an_impossible_group_size_is_refused_before_any_work():
    params = Params.model_validate(base_params(quantized={"listwise4": {"group_size": 128}}))
    with pytest.raises(InputError, match=r"listwise4.*128 does not divide the hidden size of 576"):
        check_quantization(params)


def test_sizes_from_configs_are_near_the_published_ones():
    assert sum(parameters(QWEN_72B, None)) == pytest.approx(72.7e9, rel=0.01)
    assert sum(parameters(read_config(SMOL), None)) == pytest.approx(135e6, rel=0.01)


def test_too_little_memory_is_reported_before_any_work(tmp_path):
    write_json(tmp_path / "config.json", QWEN_72B)

    def check(gpus, method, **trainer):
        large = {"model": str(tmp_path), "layers": None, "training": {"method": method}}
        params = base_params(rerankers={"listwise": large}, trainer=trainer)
        check_machine(Params.model_validate(params), Machine(200e9, [80e9] * gpus))

    check(1, "qlora")
    check(2, "lora", processes=2, strategy="fsdp")
    for gpus in (1, 2):
        with pytest.raises(InputError, match=r"listwise needs at least 145 GB of GPU .* has 80"):
            check(gpus, "lora", processes=gpus)
    with pytest.raises(InputError, match="1163 GB of main memory"):
        check(0, "full")


def test_a_teacher_that_needs_vllm_is_reported_before_any_work(tmp_path):
    write_json(
        tmp_path / "config.json", QWEN_72B | {"quantization_config": {"quant_method": "awq"}}
    )
    params = base_params(roles={"judge": {"model": str(tmp_path), "engine": "auto"}})
    with pytest.raises(InputError, match=r"^roles.judge is an AWQ model: install the `vllm` extra"):
        check_machine(Params.model_validate(params), Machine(200e9, [80e9]))
