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
    texts += [" ".join(" ABCDEFGHIJKLMNOPQRSTUVWXYZ") + " Yes No"] * 100
    trainer = trainers.BpeTrainer(
        vocab_size=1536,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    pieces.train_from_iterator(texts, trainer)
    tokenizer = tf.PreTrainedTokenizerFast(
        tokenizer_object=pieces,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=CHAT,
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
        # Wide enough for groups of 128, with an MLP that they do not divide.
        "wide": tf.Qwen2ForCausalLM(
            tf.Qwen2Config(
                **causal
                | {"hidden_size": 128, "intermediate_size": 96, "num_hidden_layers": 1}
                | {"max_position_embeddings": 4096}
            )
        ),
        "qwen3": tf.Qwen3ForCausalLM(tf.Qwen3Config(**causal, head_dim=32)),
        "mistral": tf.MistralForCausalLM(tf.MistralConfig(**causal, sliding_window=None)),
        "windowed": tf.MistralForCausalLM(tf.MistralConfig(**causal, sliding_window=16)),
        "recurrent": tf.MambaForCausalLM(
            tf.MambaConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1)
        ),
        "roberta": tf.RobertaModel(tf.RobertaConfig(**size)),
        # A sliding window and capped logits: what shortcuts get wrong.
        "gemma": tf.Gemma2ForCausalLM(
            tf.Gemma2Config(**causal, head_dim=16, sliding_window=16, final_logit_softcapping=2.0)
        ),
    }
    for name, network in networks.items():
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return SimpleNamespace(**{name: str(folder / name) for name in networks})
