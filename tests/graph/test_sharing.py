"""One person trains and pushes; another pulls. The package works outside its checkout."""

import shutil
import subprocess
import sys

import boto3
import pytest
from moto.server import ThreadedMotoServer

from projects import ROOT, SAMPLE, Project, shell, stages_run
from whywrong import Diagnoser
from whywrong.project import presets

QUESTION = ("Work out 1/2 + 1/3", "5/6", "2/5")


@pytest.fixture(params=["folder", "s3"])
def pushed(request, trained, tmp_path, monkeypatch):
    project = trained.copy(tmp_path / "origin")
    if request.param == "folder":
        project.dvc("remote", "add", "--default", "store", tmp_path / "store")
    else:
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "test")
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        request.addfinalizer(server.stop)
        url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        boto3.client("s3", endpoint_url=url).create_bucket(Bucket="models")
        project.dvc("remote", "add", "--default", "store", "s3://models/whywrong")
        project.dvc("remote", "modify", "store", "endpointurl", url)
    project.commit()
    project.dvc("push")
    shutil.rmtree(project.folder / ".dvc/cache")  # Only the remote can serve a clone now.
    return project


def clone(project, folder):
    shell("git", "clone", project.folder, folder)
    return Project(folder)


def test_a_colleague_pulls_tags_and_swaps_experiments_with_nothing_retrained(pushed, tmp_path):
    expected = Diagnoser.load(pushed.folder / "models/final").diagnose(*QUESTION)
    shell("dvc", "get", pushed.folder, "models/final", "--out", tmp_path / "got")
    assert Diagnoser.load(tmp_path / "got").diagnose(*QUESTION) == expected

    colleague = clone(pushed, tmp_path / "colleague")
    colleague.dvc("pull", "models/final")
    assert not (colleague.folder / "data/raw").exists()
    assert Diagnoser.load(colleague.folder / "models/final").diagnose(*QUESTION) == expected
    colleague.dvc("pull")
    assert stages_run(colleague.dvc("repro")) == []

    output = colleague.dvc(
        "exp", "run", "--name", "off", "-S", "steps.top.weight=0", "export_model"
    )
    assert not [
        name for name in stages_run(output) if name.startswith(("train", "score", "search"))
    ]
    colleague.dvc("exp", "push", "origin", "off")
    third = clone(pushed, tmp_path / "third")
    third.dvc("exp", "pull", "origin", "off")
    third.dvc("exp", "apply", "off")
    assert [step["name"] for step in third.json("models/final/model.json")["recipe"]["steps"]] == [
        "examples",
        "lower",
    ]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_job_without_the_checkout(source, tmp_path):
    checkout = tmp_path / "checkout"
    listed = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.splitlines()):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    if source == "wheel":
        shell(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)  # By way of an sdist.
        (package,) = checkout.glob("dist/*.whl")
    else:
        for step in (
            "init",
            "add --all",
            "-c user.name=A -c user.email=a@example.invalid commit -m All",
        ):
            shell("git", *step.split(), cwd=checkout)
        package = f"git+{checkout.as_uri()}"
    site = tmp_path / "site"
    shell(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        package,
    )
    shutil.rmtree(checkout)

    found = shell("python", "-c", "import whywrong; print(whywrong.__file__)", PYTHONPATH=str(site))
    assert found.startswith(str(site))
    # A new machine: git knows no name or address.
    shell(
        site / "bin/whywrong",
        "init",
        tmp_path / "project",
        PYTHONPATH=str(site),
        GIT_CONFIG_GLOBAL="/dev/null",
    )
    project = Project(tmp_path / "project")
    assert project.git("status", "--porcelain") == ""
    assert not (project.folder / "stages/whywrong/template").exists()
    project.make_lexical_only()
    project.dvc("repro")
    assert project.json("metrics/summary.json")["map25"] > 0.15


def test_init_never_overwrites_or_commits_a_users_files(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert "already has params.yaml" in shell("whywrong", "init", tmp_path, fails=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

    (tmp_path / "params.yaml").rename(tmp_path / "notes.txt")
    project = Project.create(tmp_path, "--data", SAMPLE)
    assert project.git("status", "--porcelain") == "?? notes.txt\n"
    assert (tmp_path / "params.yaml").read_text() == presets.render("cpu", "data/raw")


def test_init_names_a_missing_file_and_creates_nothing(tmp_path):
    output = shell("whywrong", "init", tmp_path / "new", "--data", tmp_path, fails=True)
    assert "train.csv is missing" in output
    assert not list(tmp_path.iterdir())
