"""Say in words how a wrong answer differs from the right one.

A small encoder cannot do arithmetic, so to it 0.34 and -0.44 are equally good wrong answers to
anything. These words give it what a teacher sees at a glance. They hold no label and know no bank:
the encoder learns what they mean.
"""

from functools import lru_cache

from whywrong.data.contrast.claims import disputed_claims
from whywrong.data.contrast.edits import edits
from whywrong.data.contrast.numbers import sole_number
from whywrong.data.contrast.values import compare_values

_LONGEST_QUESTION = 2000
_LONGEST_ANSWER = 400
"""Characters. The rest is not compared, so that the time for one answer is bounded."""


@lru_cache(maxsize=1 << 15)
def contrast(question: str, correct: str, wrong: str) -> str:
    """All three are plain text, not LaTeX.

    >>> contrast("What is 6 × 4?", "24", "10")
    'smaller; adds instead of multiplies'
    >>> contrast("Expand 3(x-2)", "3x-6", "3x+6")
    'plus instead of minus'
    >>> contrast("Which shape has six faces?", "Cuboid", "There is no such shape")
    ''
    """
    question = question[-_LONGEST_QUESTION:]
    correct, wrong = correct[:_LONGEST_ANSWER], wrong[:_LONGEST_ANSWER]
    right, given = sole_number(correct), sole_number(wrong)
    phrases = disputed_claims(question, correct, wrong)
    if not phrases:
        phrases = compare_values(question, right, given) if given else []
        phrases += edits(question, correct, wrong, numbers_too=not given)
    return "; ".join(dict.fromkeys(phrases))
