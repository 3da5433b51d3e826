"""Params for running, fine-tuning and quantizing a model."""

from importlib.util import find_spec
from typing import Annotated, Any, Literal

from pydantic import Field

from whywrong.settings import Count, Mark, Name, Settings

ModelName = Annotated[str, Field(min_length=1)]
"""A Hugging Face id, optionally as id@revision, or a folder."""

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEPT_PROMPTS = 1024
"""Training keeps this many of a reranker's prompts, on which quantization calibrates."""


class Runtime(Settings):
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """float32, bfloat16, or auto: bfloat16 where the hardware has it."""
    batch_tokens: Annotated[Count, Mark.SEPARATE] = 1024
    """Tokens in one pass through a retriever or reranker. Raise it on a GPU."""


class Trainer(Settings):
    processes: Annotated[Count, Mark.OPERATIONAL] = 1
    """On each machine, one to a GPU. Several share each batch."""
    machines: Annotated[Count, Mark.OPERATIONAL] = 1
    address: Annotated[str, Field(pattern=r"^\S+:\d+$"), Mark.OPERATIONAL] = "127.0.0.1:29500"
    """Of the first machine."""
    strategy: Annotated[Literal["ddp", "fsdp"], Mark.OPERATIONAL] = "ddp"
    """ddp, or fsdp for a model that does not fit on one GPU."""
    gradient_checkpointing: Annotated[bool, Mark.OPERATIONAL] = False
    """true trades a third more time for far less memory."""
    checkpoint_minutes: Annotated[float, Field(ge=0), Mark.OPERATIONAL] = 5
    """A killed training stage loses at most this much."""


class Parallelism(Settings):
    """How vLLM runs a model."""

    tensor_parallel: Annotated[Count, Mark.OPERATIONAL] = 1
    """The GPUs that vLLM splits one copy of the model over."""
    data_parallel: Annotated[Count, Mark.OPERATIONAL] = 1
    """The copies that vLLM runs."""
    prefix_caching: Annotated[bool, Mark.OPERATIONAL] = True
    options: dict[str, Any] = {}
    """Further arguments for vLLM's engine, such as max_model_len."""


class Inference(Parallelism):
    engine: Literal["transformers", "vllm", "auto"] = "transformers"
    """transformers, vllm, or auto: vllm where it is installed."""

    def uses_vllm(self, layers: int | None, qlora: bool) -> bool:
        """vLLM cannot keep only a base's first layers, and runs a QLoRA base in 16 bits."""
        if self.engine == "auto":
            return local_engine() == "vllm" and layers is None and not qlora
        return self.engine == "vllm" and layers is None


def local_engine() -> str:
    """What the engine `auto` stands for."""
    return "vllm" if find_spec("vllm") else "transformers"


class Training(Settings):
    method: Literal["full", "lora", "qlora"] = "lora"
    """full, lora or qlora."""
    lora_rank: Count = 16
    lora_alpha: float = Field(32, gt=0)
    learning_rate: float = Field(5e-4, gt=0)
    learning_rate_b: Annotated[float, Field(gt=0)] | None = None
    """For LoRA's B matrices, if theirs differs."""
    epochs: int = Field(1, ge=0)
    batch_size: Count = 8
    dropout: bool = False
    """Whether the model's own dropout is on."""
    seed: int = Field(0, ge=0)


class Quantization(Settings):
    model: Name
    """An entry of rerankers."""
    format: Literal["auto_round", "awq"] = "auto_round"
    """auto_round or awq."""
    group_size: Literal[32, 64, 128] = 64
    """32, 64 or 128. It must divide the model's hidden size."""
    gpus: Count = 1
    """That vLLM will split it over. The MLP is padded so that each gets whole groups."""
    iterations: int = Field(16, ge=0)
    """Of tuning, for each layer. 0 rounds to the nearest value."""
    samples: int = Field(32, ge=1, le=KEPT_PROMPTS)
    """Training prompts to calibrate on."""
    batch_size: Count = 2
