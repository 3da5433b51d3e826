"""Packed prompts against one unpadded prompt at a time, in scores and in gradients."""

import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from projects import FLOAT32, base_params
from whywrong.engines.forks import Fork
from whywrong.engines.loading import load_for_training, load_model
from whywrong.engines.settings import Runtime, Training
from whywrong.reranking.labels import LabelReader

LABELS = [7, 90, 300]
PACKED = ["decoder", "qwen", "qwen3", "mistral"]


def forks(seed=0):
    """Branches that repeat, share beginnings, end inside each other and span several chunks."""
    rng = random.Random(seed)

    def tokens(count):
        return rng.choices(range(10, 13), k=count)

    return [
        Fork(tokens(40), [tokens(rng.randint(1, 30)) for _ in range(16)]),
        Fork([], [[5, 6, 7], [5, 6], [5, 6, 7], [8]]),
        Fork(tokens(9), [tokens(150), tokens(150)]),
    ]


def plain(model, fork):
    rows = [model.network(input_ids=torch.tensor([ids])).logits[0, -1] for ids in fork.prompts]
    return torch.stack(rows)[:, LABELS]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8))
def test_a_tree_holds_each_branch_and_no_beginning_twice(branches):
    tree = Fork([], branches).tree
    for branch, tip in zip(branches, tree.tips, strict=True):
        path = [node for node in range(tip + 1) if tip < tree.stops[node]]
        assert [tree.ids[node] for node in path] == branch
        assert [tree.depths[node] for node in path] == list(range(len(branch)))
    assert len(tree.ids) == len({tuple(b[:n]) for b in branches for n in range(1, len(b) + 1)})


def test_a_stem_ends_where_a_prompt_was_tokenised_differently():
    assert Fork.of([1, 2, 3], [[1, 2, 3, 4], [1, 2, 9, 5]]) == Fork([1, 2], [[3, 4], [9, 5]])
    assert Fork.of([1, 2], [[1, 2]]) == Fork([1], [[2]])


@pytest.mark.parametrize("kind", [*PACKED, "gemma", "windowed", "recurrent"])
def test_scores_equal_the_full_logits_of_single_prompts(models, kind):
    reader = LabelReader(load_model(getattr(models, kind), FLOAT32, causal=True))
    assert reader.packs == (kind in PACKED)
    untouched = load_model(getattr(models, kind), FLOAT32, causal=True)
    for fork, found in zip(forks(), reader.read(forks(), LABELS), strict=True):
        assert found == pytest.approx(plain(untouched, fork).detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("method", ["full", "lora", "qlora"])
def test_gradients_equal_those_of_single_prompts_even_after_a_prediction(models, method):
    training = Training(**base_params("rerankers.listwise.training", method=method))
    model = load_for_training(models.qwen, FLOAT32, training, causal=True)
    reader = LabelReader(model)
    reader.read(forks(), LABELS)
    weights = [weight for weight in model.network.parameters() if weight.requires_grad]
    fast, slow = (
        torch.autograd.grad(torch.cat(logits).log_softmax(0)[::2].mean(), weights)
        for logits in (reader.logits(LABELS, forks()), [plain(model, fork) for fork in forks()])
    )
    torch.testing.assert_close(fast, slow, atol=1e-4, rtol=1e-3)
    assert sum(gradient.abs().sum() for gradient in fast) > 0


def test_a_kept_stem_is_not_computed_again_and_changes_no_score(models):
    model = load_model(models.qwen, FLOAT32, causal=True)
    reader, computed = LabelReader(model), []
    model.network.get_input_embeddings().register_forward_pre_hook(
        lambda _, inputs: computed.append(inputs[0].numel())
    )
    later = [Fork(forks()[0].stem, [[20, 21], [22]]), forks(1)[2]]
    with reader.keeping_stems():
        reader.read(forks(), LABELS)
        kept = reader.read(later, LABELS)
    for found, fresh in zip(kept, reader.read(later, LABELS), strict=True):
        assert found == pytest.approx(fresh, abs=1e-5)
    assert computed[2] - computed[1] == 40


def test_a_forks_scores_in_bfloat16_do_not_depend_on_its_batch(models):
    half = Runtime(dtype="bfloat16", batch_tokens=2048)
    reader = LabelReader(load_model(models.qwen, half, causal=True))
    assert reader.read(forks(), LABELS)[0] == pytest.approx(
        reader.read(forks()[:1], LABELS)[0], abs=1e-5
    )
