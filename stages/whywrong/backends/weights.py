"""What a model's name refers to, found without loading it."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from whywrong.files import read_json

RECORD = "weights.json"
BASE_COPY = "base"


@dataclass(frozen=True)
class Weights:
    base: str
    adapter: str | None = None
    quantized: bool = False
    layers: int | None = None


def locate(name: str) -> Weights:
    """`name` is a hub id, a folder of whole weights, or an adapter's folder, ours or peft's."""
    if not Path(name, "adapter_config.json").is_file():
        return Weights(name)
    if not Path(name, RECORD).is_file():
        return Weights(
            read_json(Path(name, "adapter_config.json"))["base_model_name_or_path"], name
        )
    record = read_json(Path(name, RECORD))
    base = str(Path(name, BASE_COPY)) if record["base"] == BASE_COPY else record["base"]
    return Weights(base, name, record["method"] == "qlora", record["layers"])


def tokenizer_source(name: str) -> str:
    return name if Path(name, "tokenizer_config.json").is_file() else locate(name).base


def split_revision(name: str) -> tuple[str, str | None]:
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    return source, revision or None


def pinned(name: str) -> str:
    """A hub id with the commit that it stands for now."""
    from huggingface_hub import hf_hub_download  # Slow to import.

    source, revision = split_revision(name)
    return f"{source}@{Path(hf_hub_download(source, 'config.json', revision=revision)).parent.name}"


def identity(name: str) -> str:
    """A hub id as it is. A folder goes by samples of its weights, which retraining changes."""
    if not Path(name).is_dir():
        return name
    digest = sha256()
    for path in sorted([*Path(name).rglob("*.safetensors"), *Path(name).rglob("*.bin")]):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(size // 256, 4096)):
                file.seek(offset)
                digest.update(file.read(4096))
    return f"folder:{digest.hexdigest()}"
