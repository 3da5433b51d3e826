"""The checks that come before any work."""

import pytest

from projects import SMOL, base_params
from whywrong.backends.configs import padded_width, parameters, read_config
from whywrong.errors import InputError
from whywrong.files import write_json
from whywrong.project.params import Params
from whywrong.project.preflight import Machine, check_extras, check_machine, check_quantization

QWEN_72B = {
    "model_type": "qwen2", "hidden_size": 8192, "intermediate_size": 29568, "vocab_size": 152064,
    "num_attention_heads": 64, "num_key_value_heads": 8, "num_hidden_layers": 80,
    "tie_word_embeddings": False,
}  # fmt: skip


def test_the_padded_width_gives_each_gpu_whole_groups():
    assert [padded_width(QWEN_72B, 128, gpus) for gpus in (1, 2, 8)] == [None, 29696, 29696]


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


def test_a_missing_extra_is_reported_before_any_work():
    with pytest.raises(InputError, match=r"inference.engine needs vLLM: install the `vllm` extra"):
        check_extras(Params.model_validate(base_params(inference={"engine": "vllm"})))
