"""A student reasoner learns to write, without the label, what a teacher wrote knowing it."""

import random
from collections.abc import Sequence
from functools import partial

import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from whywrong.backends.hardware import autocast
from whywrong.backends.loading import Model
from whywrong.backends.tokens import Tokens, chat_text, defuse, encode
from whywrong.data.sampling import capped
from whywrong.data.schema import Row, names_by_id, records
from whywrong.data.wording import most_alike
from whywrong.errors import InputError
from whywrong.llm.client import Client, few_shot
from whywrong.llm.settings import Role
from whywrong.synthesis.prompting import PLAIN_JSON, problem
from whywrong.synthesis.rationales import EXAMPLE, Rationale, rationale_chat
from whywrong.synthesis.settings import Distillation
from whywrong.training.fine_tuning import fine_tune
from whywrong.training.jobs import Job
from whywrong.training.loop import Part, train

_INSTRUCTION = (
    "A pupil answered a maths question wrongly, and you are told why. Briefly trace the steps that "
    "lead to their answer, so that the cause stands apart from the look-alikes. Then name the "
    f"misunderstanding in your own words. Never refer to these hints. {PLAIN_JSON}"
)
_EXAMPLE = (
    f"{EXAMPLE[0]}\nCause: Treats time as decimal\nLook-alikes: Confuses minutes and seconds",
    EXAMPLE[1],
)


def teach(
    client: Client, role: Role, settings: Distillation, real: pd.DataFrame, bank: pd.DataFrame
) -> list[tuple[Row, Rationale]]:
    """These rationales know the label. They are the student's targets and go into no table."""
    rows = capped(records(real), settings.rows)
    name_of = names_by_id(bank)
    names = list(dict.fromkeys(bank["name"]))
    causes = [name_of[row["label"]] for row in rows]
    nearest, _ = most_alike(causes, names, settings.neighbours + 1)
    chats = []
    for row, cause, positions in zip(rows, causes, nearest, strict=True):
        others = "; ".join(names[at] for at in positions if names[at] != cause)
        chats.append(
            few_shot(
                _INSTRUCTION, [_EXAMPLE], f"{problem(row)}\nCause: {cause}\nLook-alikes: {others}"
            )
        )
    forms = client.fill(role, Rationale, chats, "Teaching")
    return [(row, form) for row, form in zip(rows, forms, strict=True) if form]


def train_student(settings: Distillation, lessons: list[tuple[Row, Rationale]], job: Job) -> Model:
    if not lessons:
        raise InputError(f"roles.{settings.teacher} wrote no usable rationale to learn from")
    fit = partial(_fit, settings, lessons, job)
    return fine_tune(settings.model, True, None, settings.training, job, [None], fit)


def _fit(
    settings: Distillation, lessons: list[tuple[Row, Rationale]], job: Job, model: Model, _: object
) -> list[float]:
    tokenizer = model.tokenizer
    prompts = encode(tokenizer, [chat_text(tokenizer, rationale_chat(row)) for row, _ in lessons])
    replies = encode(tokenizer, [defuse(form.as_reply(), tokenizer) for _, form in lessons])
    examples = [
        (prompt, [*reply, tokenizer.eos_token_id])
        for prompt, reply in zip(prompts, replies, strict=True)
    ]
    rng = random.Random(settings.training.seed)
    epochs = [rng.sample(examples, len(examples)) for _ in range(settings.training.epochs)]
    return train(model, epochs, partial(_reply_losses, model), settings.training, job, None)


def _reply_losses(model: Model, batch: Sequence[tuple[Tokens, Tokens]]) -> list[Part]:
    """The mean loss per reply token. Prompt positions get no logits."""
    total = sum(len(reply) for _, reply in batch)

    def loss(prompt: Tokens, reply: Tokens) -> torch.Tensor:
        ids = torch.tensor([prompt + reply[:-1]], device=model.network.device)
        with autocast(model.runtime):
            logits = model.network(input_ids=ids, use_cache=False, logits_to_keep=len(reply)).logits
        targets = torch.tensor(reply, device=logits.device)
        return cross_entropy(logits[0].float(), targets, reduction="sum") / total

    return [partial(loss, *example) for example in batch]
