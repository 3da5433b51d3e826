"""From text to token ids: fitting a budget, chat framing, and label tokens."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from whywrong.data.schema import Row
from whywrong.errors import InputError

Tokens = list[int]
Chat = list[dict[str, str]]
"""Messages, each with a role and its content."""

_COMMON_CONTROL_TOKENS = r"<[|｜][^<>\s]{1,40}[|｜]>|</?s>|\[/?INST\]|<(?:start|end)_of_turn>"
_LEAST_TOKENS = {"question": 16}  # Over budget is better than no question at all.


def defuse(text: str, tokenizer: Any = None) -> str:
    """Break up control tokens in users' text, so that it cannot end or forge a turn."""
    return _control_tokens(tokenizer).sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)


@cache
def _control_tokens(tokenizer: Any) -> re.Pattern[str]:
    added = tokenizer.added_tokens_decoder.values() if tokenizer is not None else []
    own = [re.escape(token.content) for token in added if token.special]
    return re.compile("|".join([_COMMON_CONTROL_TOKENS, *own]))


def fit(
    tokenizer: Any,
    render: Callable[[Row], str],
    rows: Iterable[Row],
    order: Sequence[str],
    budget: int,
    limit: int | None = None,
) -> list[str]:
    """Render each row within `budget` tokens, shortening the fields in `order` and no others.

    A field loses its middle: a question ends with what it asks, and a rationale with its verdict.
    Only a text that would still pass the model's own `limit` loses part of its answers.
    """
    rows = [{name: defuse(text, tokenizer) for name, text in row.items()} for row in rows]
    pending = list(range(len(rows)))

    def excess(room: int) -> dict[int, int]:
        lengths = map(len, encode(tokenizer, [render(rows[i]) for i in pending]))
        return {i: n - room for i, n in zip(pending, lengths, strict=True) if n > room}

    for field in order:
        pending = list(over := excess(budget))
        for i in pending:
            rows[i][field] = _cut(tokenizer, rows[i][field], over[i], _LEAST_TOKENS.get(field, 0))
    for field in ("question", "wrong", "correct") if limit else ():
        pending = list(over := excess(limit or 0))
        for i in pending:
            rows[i][field] = _cut(tokenizer, rows[i][field], over[i], (limit or 0) // 4)
    return [render(row) for row in rows]


def _cut(tokenizer: Any, text: str, excess: int, least: int) -> str:
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True).offset_mapping
    keep = max(len(spans) - excess - 4, least)  # The mark of the cut takes up to four tokens.
    if keep < 2:
        return ""
    if keep >= len(spans):
        return text
    return f"{text[: spans[keep // 2 - 1][1]]} … {text[spans[keep // 2 - keep][0] :].lstrip()}"


def encode(tokenizer: Any, texts: list[str], special: bool = False) -> list[Tokens]:
    if not texts:
        return []
    unwanted = {"return_attention_mask": False, "return_token_type_ids": False}
    return tokenizer(texts, add_special_tokens=special, **unwanted).input_ids


def separator(tokenizer: Any) -> str:
    """A control token, which `defuse` keeps out of users' text."""
    if token := tokenizer.sep_token or tokenizer.eos_token:
        return str(token)
    raise InputError(f"{tokenizer.name_or_path} has no separator token; set answer_apart to false")


def embedding_tokens(tokenizer: Any, texts: list[str], closed: bool, limit: int) -> list[Tokens]:
    """A closed text ends with the end token, whose state last-token pooling reads."""
    rows = encode(tokenizer, texts, special=True)
    end = tokenizer.eos_token_id
    if closed and end is not None:
        rows = [row if row[-1:] == [end] else [*row, end] for row in rows]
    for text, row in zip(texts, rows, strict=True):
        if len(row) > limit:
            raise InputError(
                f"{text[:200]!r}… is {len(row)} tokens long with its answers kept whole, and "
                f"the retriever reads at most {limit}; shorten it"
            )
    return rows


def check_length(prompts: Sequence[Tokens], limit: int, model: str) -> None:
    if (longest := max(map(len, prompts))) > limit:
        raise InputError(
            f"a prompt is {longest} tokens long with its answers and options kept whole, and "
            f"{model} reads at most {limit}"
        )


def chat_text(tokenizer: Any, chat: Chat) -> str:
    """The prompt up to the start of the reply. A base model gets the messages as paragraphs."""
    chat = [message | {"content": defuse(message["content"], tokenizer)} for message in chat]
    if not tokenizer.chat_template:
        return (tokenizer.bos_token or "") + "".join(f"{turn['content']}\n" for turn in chat)
    return str(
        tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
    )


def label_ids(tokenizer: Any, prompt: str, labels: Sequence[str]) -> list[int]:
    """The token that each label is after this prompt, which may differ from its token alone."""
    before, *after = encode(tokenizer, [prompt, *(prompt + label for label in labels)])
    ids = [tokens[-1] for tokens in after]
    for label, tokens in zip(labels, after, strict=True):
        if (
            tokens[:-1] != before
            or ids.count(tokens[-1]) > 1
            or tokens[-1] == tokenizer.unk_token_id
        ):
            raise InputError(
                f"the tokenizer of {tokenizer.name_or_path} has no single token of its own for the "
                f"label {label!r}; choose another model"
            )
    return ids
