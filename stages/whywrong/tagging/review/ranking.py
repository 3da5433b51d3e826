"""Rank a file's questions in the background, so that the page opens at once."""

import logging
import threading
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from whywrong.data.rankings import Array, Rankings
from whywrong.errors import InputError
from whywrong.tagging.diagnoser import Diagnoser
from whywrong.tagging.tags import Remark, Tags

_FIRST, _LOCAL_BLOCK = 2, 12
"""Questions in one call. A question that the page asks for waits for the call in progress."""
_FIRST_ASKED, _ASKED_BLOCK = 30, 120
"""With a strong model. One request holds 30 questions, and several are sent at once."""

log = logging.getLogger(__name__)


class BackgroundRanking:
    """Each row's ranking before any label is applied, so that no verdict makes it stale."""

    def __init__(
        self, diagnoser: Diagnoser, rows: pd.DataFrame, questions: Sequence[list[int]]
    ) -> None:
        self.ranked = np.zeros(len(questions), bool)
        self.error = ""
        self._diagnoser, self._rows, self._questions = diagnoser, rows, questions
        self._found: dict[int, tuple[Tags, int]] = {}
        self._wanted = np.empty(0, int)
        self._work = threading.Event()
        self._stopped = False

    def start(self, is_open: Callable[[], Array], then: Callable[[Array], None]) -> None:
        """Only open questions are ranked unasked. `then` gets each block of questions."""
        self._thread = threading.Thread(target=self._run, args=(is_open, then), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        self._work.set()
        self._thread.join(5)  # Python may abort if it ends while a thread is inside torch.

    def want(self, questions: Array, keep: bool = False) -> None:
        """These come next. With `keep`, those that were wanted before follow them."""
        if len(waiting := questions[~self.ranked[questions]]):
            self._wanted = pd.unique(np.concatenate([waiting, self._wanted])) if keep else waiting
            self._work.set()

    def retry(self) -> None:
        self.error = ""
        self._work.set()

    def tags(self, positions: Sequence[int]) -> Tags:
        """For rows of ranked questions."""
        found = [self._found[position] for position in positions]
        rankings = Rankings(
            self._rows["id"].iloc[list(positions)].to_numpy(object),
            np.stack([tags.rankings.misconceptions[at] for tags, at in found]),
            np.stack([tags.rankings.log_probs[at] for tags, at in found]),
        )
        remarks = [tags.remarks[at] if tags.remarks else Remark() for tags, at in found]
        return Tags(rankings, found[0][0].calibration, remarks)

    def _run(self, is_open: Callable[[], Array], then: Callable[[Array], None]) -> None:
        size, later = (
            (_FIRST_ASKED, _ASKED_BLOCK) if self._diagnoser.asks else (_FIRST, _LOCAL_BLOCK)
        )
        while not self._stopped:
            self._work.clear()
            waiting = pd.unique(np.concatenate([self._wanted, np.flatnonzero(is_open())]))
            block = waiting[~self.ranked[waiting]][:size]
            if self.error or not len(block):
                self._work.wait()
                continue
            try:
                positions = [position for at in block for position in self._questions[at]]
                tags = self._diagnoser.model_tags(self._rows.iloc[positions])
                self._found |= {position: (tags, at) for at, position in enumerate(positions)}
                then(block)
                self.ranked[block], size = True, later
            except Exception as error:  # The page shows it, and a reviewer can still search.
                log.warning(error, exc_info=not isinstance(error, InputError | OSError))
                self.error = str(error) or type(error).__name__
