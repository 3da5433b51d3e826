"""Randomly initialised models of real architectures, with a tokenizer learned from the sample."""

from types import SimpleNamespace

from projects import SAMPLE

CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def build_models(folder):
    import torch
    import transformers as tf
    from tokenizers import Tokenizer, decoders, pre_tokenizers, trainers
    from tokenizers.models import BPE

    pieces = Tokenizer(BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces.decoder = decoders.ByteLevel()
    texts = [path.read_text() for path in sorted(SAMPLE.glob("*.csv"))]
    texts += [" ".join(" ABCDEFGHIJKLMNOPQRSTUVWXYZ")] * 100
    trainer = trainers.BpeTrainer(
        vocab_size=1536,
        special_tokens=["<|pad|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    pieces.train_from_iterator(texts, trainer)
    tokenizer = tf.PreTrainedTokenizerFast(
        tokenizer_object=pieces, eos_token="<|im_end|>", pad_token="<|pad|>", chat_template=CHAT
    )
    size = {
        "vocab_size": len(tokenizer),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 1024,
        "pad_token_id": 0,
    }
    causal = size | {"num_key_value_heads": 2, "eos_token_id": 2, "bos_token_id": 1}
    causal["initializer_range"] = 0.1
    torch.manual_seed(0)
    networks = {
        "encoder": tf.BertModel(tf.BertConfig(**size)),
        "decoder": tf.LlamaForCausalLM(tf.LlamaConfig(**causal)),
        "qwen": tf.Qwen2ForCausalLM(tf.Qwen2Config(**causal)),
        # A sliding window and capped logits: what shortcuts get wrong.
        "gemma": tf.Gemma2ForCausalLM(
            tf.Gemma2Config(**causal, head_dim=16, sliding_window=16, final_logit_softcapping=2.0)
        ),
    }
    for name, network in networks.items():
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return SimpleNamespace(**{name: str(folder / name) for name in networks})
