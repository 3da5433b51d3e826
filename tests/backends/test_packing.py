"""Packed prompts against one unpadded prompt at a time, in scores and in gradients."""

import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from projects import FLOAT32
from whywrong.backends.label_scoring import LabelScorer
from whywrong.backends.loading import load_for_training, load_model
from whywrong.backends.prompt_groups import PromptGroup
from whywrong.backends.settings import Runtime, Training

LABELS = [7, 90, 300]
PACKED = ["decoder", "qwen", "qwen3", "mistral"]


def groups(seed=0):
    """Suffixes that repeat, share beginnings, end inside each other and span several chunks."""
    rng = random.Random(seed)

    def tokens(count):
        return rng.choices(range(10, 13), k=count)

    return [
        PromptGroup(tokens(40), [tokens(rng.randint(1, 30)) for _ in range(16)]),
        PromptGroup([], [[5, 6, 7], [5, 6], [5, 6, 7], [8]]),
        PromptGroup(tokens(9), [tokens(150), tokens(150)]),
    ]


def plain(model, group):
    rows = [model.network(input_ids=torch.tensor([ids])).logits[0, -1] for ids in group.prompts]
    return torch.stack(rows)[:, LABELS]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8))
def test_a_trie_holds_each_suffix_and_no_beginning_twice(suffixes):
    trie = PromptGroup([], suffixes).trie
    for suffix, end in zip(suffixes, trie.ends, strict=True):
        path = [node for node in range(end + 1) if end < trie.stops[node]]
        assert [trie.ids[node] for node in path] == suffix
        assert [trie.depths[node] for node in path] == list(range(len(suffix)))
    assert len(trie.ids) == len({tuple(b[:n]) for b in suffixes for n in range(1, len(b) + 1)})


def test_a_prefix_ends_where_a_prompt_was_tokenised_differently():
    assert PromptGroup.of([1, 2, 3], [[1, 2, 3, 4], [1, 2, 9, 5]]) == PromptGroup(
        [1, 2], [[3, 4], [9, 5]]
    )
    assert PromptGroup.of([1, 2], [[1, 2]]) == PromptGroup([1], [[2]])


@pytest.mark.parametrize("kind", [*PACKED, "gemma", "windowed", "recurrent"])
def test_scores_equal_the_full_logits_of_single_prompts(models, kind):
    scorer = LabelScorer(load_model(getattr(models, kind), FLOAT32, causal=True))
    assert scorer.packs == (kind in PACKED)
    untouched = load_model(getattr(models, kind), FLOAT32, causal=True)
    for group, found in zip(groups(), scorer.read(groups(), LABELS), strict=True):
        assert found == pytest.approx(plain(untouched, group).detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("method", ["full", "lora", "qlora"])
def test_gradients_equal_those_of_single_prompts_even_after_a_prediction(models, method):
    training = Training(method=method)
    model = load_for_training(models.qwen, FLOAT32, training, causal=True)
    scorer = LabelScorer(model)
    scorer.read(groups(), LABELS)
    weights = [weight for weight in model.network.parameters() if weight.requires_grad]
    fast, slow = (
        torch.autograd.grad(torch.cat(logits).log_softmax(0)[::2].mean(), weights)
        for logits in (scorer.logits(LABELS, groups()), [plain(model, group) for group in groups()])
    )
    torch.testing.assert_close(fast, slow, atol=1e-4, rtol=1e-3)
    assert sum(gradient.abs().sum() for gradient in fast) > 0


def test_a_cached_prefix_is_not_computed_again_and_changes_no_score(models):
    model = load_model(models.qwen, FLOAT32, causal=True)
    scorer, computed = LabelScorer(model), []
    model.network.get_input_embeddings().register_forward_pre_hook(
        lambda _, inputs: computed.append(inputs[0].numel())
    )
    later = [PromptGroup(groups()[0].prefix, [[20, 21], [22]]), groups(1)[2]]
    cache = {}
    scorer.read(groups(), LABELS, cache)
    kept = scorer.read(later, LABELS, cache)
    for found, fresh in zip(kept, scorer.read(later, LABELS), strict=True):
        assert found == pytest.approx(fresh, abs=1e-5)
    assert computed[2] - computed[1] == 40


def test_a_groups_scores_in_bfloat16_do_not_depend_on_its_batch(models):
    half = Runtime(dtype="bfloat16", batch_tokens=2048)
    scorer = LabelScorer(load_model(models.qwen, half, causal=True))
    assert scorer.read(groups(), LABELS)[0] == pytest.approx(
        scorer.read(groups()[:1], LABELS)[0], abs=1e-5
    )
