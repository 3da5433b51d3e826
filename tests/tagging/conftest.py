import pytest

from whywrong.backends.settings import Runtime
from whywrong.data.subjects import read_subjects
from whywrong.fusion.calibration import Calibration, Scaling
from whywrong.retrieval.lexical import LexicalSettings
from whywrong.tagging.export import write_model
from whywrong.tagging.model_folder import Recipe


@pytest.fixture(scope="session")
def lexical(dataset, real, tmp_path_factory):
    """A model of the sample that opens without torch, so that a server starts quickly."""
    scaling = Scaling(sharpness=1, seen_shift=0, listed=0.98, cutoff=0.05)
    recipe = Recipe(
        weights={"tfidf": 1},
        lexical={"tfidf": LexicalSettings(examples=0.5)},
        calibration=Calibration(
            with_rationale=scaling, without_rationale=scaling, unseen_share=None
        ),
        runtime=Runtime(),
        depth=64,
    )
    folder = tmp_path_factory.mktemp("lexical") / "model"
    write_model(folder, recipe, {}, dataset.misconceptions, read_subjects(None), real, {})
    return folder
