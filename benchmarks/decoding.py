"""Time the transformers engine's own decoding against `generate`, on the reasoner's prompts.

Both decode greedily under the same JSON grammar, so they write the same replies.
"""

import argparse
import time
from pathlib import Path

import torch

from inputs import DECODER, RUNTIME, Inputs
from whywrong.backends.tokens import chat_text
from whywrong.data.schema import records
from whywrong.llm.interface import Request, Sampling
from whywrong.llm.settings import TransformersSettings
from whywrong.llm.transformers_engine import TransformersEngine, _Writer
from whywrong.synthesis.rationales import Rationale, rationale_chat


def with_generate(engine, requests):
    tokenizer, network = engine.model.tokenizer, engine.model.network
    texts = [chat_text(tokenizer, request.chat) for request in requests]
    batch = tokenizer(texts, padding=True, padding_side="left", return_tensors="pt")
    writers = [_Writer(request, engine._matcher(request)) for request in requests]

    def choose(_, logits):
        forced = torch.full_like(logits, -torch.inf)
        for row, writer in enumerate(writers):
            done = writer.form_is_full()
            forced[row, tokenizer.eos_token_id if done else writer.add_token(logits[row])] = 0
        return forced

    limit = requests[0].sampling.max_tokens
    network.generate(**batch, max_new_tokens=limit, do_sample=False, logits_processor=[choose])
    return [tokenizer.decode(writer.tokens, skip_special_tokens=True) for writer in writers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    settings = TransformersSettings()
    inputs = Inputs(parser.parse_args().data, settings.batch_size, "none")
    engine, schema = TransformersEngine(DECODER, settings, RUNTIME), Rationale.model_json_schema()
    for number in range(-1, 3):  # The first round warms both up.
        chats = map(rationale_chat, records(inputs.round(number)))
        requests = [Request(chat, Sampling(0, 1, 96), schema=schema) for chat in chats]
        start = time.perf_counter()
        ours = dict(engine.generate(requests))
        middle = time.perf_counter()
        theirs = with_generate(engine, requests)
        own, other = middle - start, time.perf_counter() - middle
        same = sum(ours[at].text == text for at, text in enumerate(theirs))
        if number >= 0:
            print(f"{own:.1f} s against {other:.1f} s: {other / own:.2f}x; {same} replies agree")


if __name__ == "__main__":
    main()
