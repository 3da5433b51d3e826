"""Load a pretrained model, prepare it for fine-tuning, and save and reopen the result.

A saved folder holds a tokenizer, `weights.json`, and either whole weights or an adapter. An
adapter's base is pinned by revision; a base from a local folder is copied in, so that the result
can be moved.
"""

import logging
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from whywrong.backends.dequantizing import unpacked_weights
from whywrong.backends.distributed import is_worker
from whywrong.backends.hardware import compute_dtype, device, free_memory
from whywrong.backends.settings import Runtime, Training
from whywrong.backends.weights import (
    BASE_COPY,
    RECORD,
    locate,
    pinned,
    split_revision,
    tokenizer_source,
)
from whywrong.errors import InputError
from whywrong.files import write_json

_LOADING = threading.RLock()  # transformers sets torch's default dtype while it loads.
# On a CPU it warns, on import, of optional kernels that nothing here uses.
logging.getLogger("bitsandbytes").setLevel(logging.ERROR)


@dataclass
class Model:
    """A network and its tokenizer, with what is needed to run and to save them."""

    network: Any
    tokenizer: Any
    runtime: Runtime
    name: str
    causal: bool
    layers: int | None
    method: str = "full"
    unpacked_pass: Any = field(default_factory=threading.RLock)
    """Held for a pass that is not packed: such a model may keep state, as dynamic RoPE does."""

    @property
    def max_tokens(self) -> int:
        positions = getattr(self.network.config, "max_position_embeddings", None) or 1 << 30
        return int(min(positions, self.tokenizer.model_max_length))

    def save(self, folder: Path) -> None:
        local = Path(self.name).is_dir()
        origin, base = ("a local folder" if local else self.name), None
        if self.method != "full":
            base = BASE_COPY if local else origin
            if local:
                _network(self.name, self.causal, self.layers, "auto").save_pretrained(folder / base)
            adapter = self.network.peft_config["default"]
            adapter.base_model_name_or_path = base.partition("@")[0]
            adapter.target_modules = sorted(adapter.target_modules)  # A set saves in any order.
            self.network.save_pretrained(folder, save_embedding_layers=False)
            (folder / "README.md").unlink(missing_ok=True)
        else:
            self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        record = {"method": self.method, "origin": origin, "base": base, "layers": self.layers}
        write_json(folder / RECORD, record)


def load_model(name: str, runtime: Runtime, causal: bool = False) -> Model:
    """A pretrained model, or a folder that `Model.save` wrote, ready to predict."""
    dtype = compute_dtype(runtime)
    weights = locate(name)
    with _LOADING:
        network = _network(weights.base, causal, weights.layers, dtype, weights.quantized)
        if weights.adapter:
            from peft import PeftModel  # Importing peft takes seconds.

            network = PeftModel.from_pretrained(network, weights.adapter)
            if dtype == torch.float32 and not weights.quantized:  # Fewer bits lose the update.
                network = network.merge_and_unload()
        tokenizer = load_tokenizer(name)
    tokenizer("")  # Its first call resets its padding, which no other thread may be reading.
    return Model(network.eval(), tokenizer, runtime, name, causal, None)


def load_for_training(
    name: str,
    runtime: Runtime,
    training: Training,
    causal: bool,
    layers: int | None = None,
    place: str | None = None,
) -> Model:
    tokenizer = load_tokenizer(name)
    name = name if Path(name).is_dir() else pinned(name)  # The hub may move on during training.
    torch.manual_seed(training.seed)
    dtype = torch.float32 if training.method == "full" else compute_dtype(runtime)
    network = _network(name, causal, layers, dtype, training.method == "qlora", place)
    if training.method != "full":
        from peft import LoraConfig, get_peft_model

        adapter = LoraConfig(
            r=training.lora_rank, lora_alpha=training.lora_alpha, target_modules="all-linear"
        )
        network = get_peft_model(network, adapter)
    for key, weight in network.named_parameters():
        if "pooler" in key:  # No loss reaches it, and DDP would wait for its gradient.
            weight.requires_grad = False
    return Model(network.eval(), tokenizer, runtime, name, causal, layers, training.method)


def load_merged(name: str) -> Model:
    """A causal model with its adapter added into whole weights, on the CPU."""
    weights = locate(name)
    # A GPU's host keeps 16 bits: a 72B model would take 290 GB in float32.
    runtime = Runtime(dtype="bfloat16" if torch.cuda.is_available() else "float32", batch_tokens=1)
    network = _network(weights.base, True, weights.layers, compute_dtype(runtime), place="cpu")
    if weights.adapter:
        from peft import PeftModel

        network = PeftModel.from_pretrained(network, weights.adapter).merge_and_unload()
    return Model(network.eval(), load_tokenizer(name), runtime, name, True, None)


def load_tokenizer(name: str) -> Any:
    return _pretrained(transformers.AutoTokenizer, tokenizer_source(name))


def _network(
    name: str,
    causal: bool,
    layers: int | None,
    dtype: torch.dtype | str,
    quantized: bool = False,
    place: str | None = None,
) -> Any:
    free_memory()
    config = _pretrained(transformers.AutoConfig, name)
    if layers is not None:
        if layers > config.num_hidden_layers:
            raise InputError(f"layers is {layers}, but {name} has {config.num_hidden_layers}")
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    spread = torch.cuda.device_count() > 1 and not is_worker()  # Layer by layer over the GPUs.
    place = place or ("auto" if spread else device().type)
    options = {"config": config, "dtype": dtype, "device_map": place}
    if _needs_unpacking(name, config, place):
        weights = unpacked_weights(Path(name), config.quantization_config, dtype)
        del config.quantization_config
        architecture = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
        return architecture.from_pretrained(None, state_dict=weights, **options)
    if quantized:
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    kind = transformers.AutoModelForCausalLM if causal else transformers.AutoModel
    network, report = _pretrained(kind, name, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        role = "a causal language model" if causal else "an encoder"
        raise InputError(f"{name} cannot serve as {role}: it has no weights for {missing[0]}")
    for module in network.modules():
        # With this on, a pass without gradients repacks the weights and zeroes later gradients.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    return network


def _needs_unpacking(name: str, config: Any, place: str) -> bool:
    """Only what the quantization stage wrote, which is all that has both a scheme and a record."""
    scheme = getattr(config, "quantization_config", None)
    if not scheme or not Path(name, RECORD).is_file():
        return False
    return place == "cpu" or scheme["quant_method"] == "awq"


def _pretrained(kind: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source, revision = split_revision(name)
    try:
        return kind.from_pretrained(
            source, revision=revision or "main", trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name}: {str(error).splitlines()[0]}") from None
