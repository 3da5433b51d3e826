"""The training loop: several processes, kills, checkpointed layers and folds."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from projects import environment, everything, job, reranker_settings, shell
from whywrong.reranking.kinds.listwise import ListwisePrompter
from whywrong.reranking.training import train_prompted
from whywrong.training import loop
from whywrong.training.examples import Folds
from whywrong.training.fine_tuning import average

RERANKER = ("stages/train_reranker.py", "rerankers", "listwise")
RETRIEVER = ("stages/train_retriever.py", "dense")


@pytest.fixture
def fit(models, data, tmp_path):
    def fit(trainer=None, rows=data, **changes):
        changes = {"model": models.qwen, "max_lists": 24, "list_sizes": [3]} | changes
        candidates = everything(data.real, data.misconceptions)
        own = job(tmp_path, **trainer or {})
        settings = reranker_settings(**changes)
        network = train_prompted(ListwisePrompter, settings, rows, candidates, own).model.network
        for path in own.written:
            path.unlink()
        return {name: w.detach() for name, w in network.named_parameters() if w.requires_grad}

    return fit


def test_gradient_checkpointing_changes_no_update(fit):
    torch.testing.assert_close(fit({"gradient_checkpointing": True}), fit())


def test_lora_b_has_its_own_learning_rate(fit):
    """Adam's first step moves each weight by the learning rate."""
    weights = fit(max_lists=8, training={"learning_rate": 1e-5, "learning_rate_b": 0.02})
    moved = max(weight.abs().max() for name, weight in weights.items() if "lora_B" in name)
    assert moved == pytest.approx(0.02, rel=0.01)


def test_only_the_same_work_resumes_a_checkpoint(fit, data, monkeypatch):
    settings, steps, backward = {"training": {"dropout": True}}, [], loop._backward
    expected = fit(**settings)

    def counted(*arguments, stop=None):
        if len(steps) == stop:
            raise KeyboardInterrupt
        steps.append(1)
        return backward(*arguments)

    monkeypatch.setattr(loop, "_backward", lambda *arguments: counted(*arguments, stop=2))
    with pytest.raises(KeyboardInterrupt):
        fit({"checkpoint_minutes": 0}, **settings)
    monkeypatch.setattr(loop, "_backward", counted)
    fit(training={"dropout": True, "learning_rate": 0.1})
    fit(rows=type(data)(**vars(data) | {"real": data.real.assign(wrong="0")}), **settings)
    assert len(steps) == 2 + 3 + 3
    torch.testing.assert_close(fit(**settings), expected, atol=0, rtol=0)
    assert len(steps) == 2 + 3 + 3 + 1


def test_averaged_adapters_give_exactly_the_mean_update():
    folds = [{"lora_A": torch.randn(2, 5), "lora_B": torch.randn(4, 2)} for _ in range(3)]
    mean = sum(fold["lora_B"] @ fold["lora_A"] for fold in folds) / 3
    merged = average(folds)
    torch.testing.assert_close(merged["lora_B"] @ merged["lora_A"], mean)


def test_folds_partition_the_questions_and_their_models_are_averaged(fit, data):
    folds = Folds(count=3, held_out=[0])
    questions = set(data.real["question_id"])
    held = [questions - set(data.without(folds, n).real["question_id"]) for n in range(3)]
    assert sorted(key for fold in held for key in fold) == sorted(questions)
    first, both = (fit(folds={"count": 3, "held_out": out}) for out in ([0], [0, 1]))
    for name, weight in first.items():
        half = both[name][:16] if "lora_A" in name else 2 * both[name][:, :16]
        assert both[name].numel() == 2 * weight.numel()
        torch.testing.assert_close(half, weight)


def free_address():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{free.getsockname()[1]}"


def weights_of(project, stage):
    folder = "rerankers/listwise/adapter_" if stage == RERANKER else "retrievers/dense/"
    return load_file(project.folder / f"models/{folder}model.safetensors")


@pytest.mark.parametrize(
    ("stage", "trainer"),
    [
        (RERANKER, {"processes": 2, "strategy": "fsdp", "gradient_checkpointing": True}),
        (RETRIEVER, {"processes": 2}),
        (RERANKER, {"machines": 2}),
    ],
)
def test_two_processes_give_the_update_of_one_with_the_same_batch(
    trained, tmp_path, stage, trainer
):
    project = trained.copy(tmp_path / "copy")
    project.edit({"trainer": trainer | {"address": free_address()}})
    shutil.rmtree(project.folder / "models" / ("rerankers" if stage == RERANKER else "retrievers"))
    loopback = {"GLOO_SOCKET_IFNAME": "lo"}
    others = [
        subprocess.Popen(
            [sys.executable, *stage],
            cwd=project.folder,
            env=environment(WHYWRONG_MACHINE=str(machine), **loopback),
        )
        for machine in range(1, trainer.get("machines", 1))
    ]
    project.run("python", *stage, **loopback)
    assert [other.wait(60) for other in others] == [0] * len(others)
    # Adam turns the rounding error of a gradient near zero into a part of a step.
    torch.testing.assert_close(
        weights_of(project, stage), weights_of(trained, stage), atol=2e-5, rtol=0
    )
    assert not list((project.folder / ".checkpoints").iterdir())


def kill_after_a_checkpoint(project):
    project.edit({"trainer": {"checkpoint_minutes": 0}})
    shutil.rmtree(project.folder / "models/retrievers/dense")
    command = ["dvc", "repro", "--force", "--single-item", "check_params", "train_retriever@dense"]
    run = subprocess.Popen(command, cwd=project.folder, env=environment(), start_new_session=True)
    while not list(project.folder.glob(".checkpoints/*.safetensors")):
        assert run.poll() is None
        time.sleep(0.005)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert not (project.folder / "models/retrievers/dense").exists()
    return command[1:]


def test_a_killed_stage_resumes_after_unrelated_edits_but_not_after_its_own(trained, tmp_path):
    project = trained.copy(tmp_path / "copy")
    command = kill_after_a_checkpoint(project)
    smaller, edited = (project.copy(tmp_path / name) for name in ("smaller", "edited"))

    project.append("stages/whywrong/reranking/prompts.py", "# An edit.\n")
    project.edit({"retrievers": {"dense": {"conclusion_weight": 0}}})
    assert "Resuming after step" in project.dvc(*command)
    expected = weights_of(trained, RETRIEVER)
    torch.testing.assert_close(weights_of(project, RETRIEVER), expected, atol=0, rtol=0)
    assert shell("git", "status", "--porcelain", ".checkpoints", cwd=project.folder) == ""

    smaller.edit(
        {"runtime": {"batch_tokens": 256}, "retrievers": {"dense": {"gradient_cache": True}}}
    )
    assert "Resuming after step" in smaller.dvc(*command)
    torch.testing.assert_close(weights_of(smaller, RETRIEVER), expected, atol=2e-5, rtol=0)

    edited.append("stages/whywrong/retrieval/losses.py", "# An edit.\n")
    assert "Resuming after step" not in edited.dvc(*command)
