"""A scripted strong model that writes sums, solves them and judges their labels."""

import re

from oracle import reply
from whywrong.data.sampling import stable_hash


def job_of(body):
    fields = str(body["response_format"])
    return "write" if "'skill'" in fields else "solve" if "'choice'" in fields else "judge"


def _found(pattern, body):
    return re.findall(pattern, body["messages"][1]["content"], re.MULTILINE)


def targets_in(body):
    return _found(r"^Task \d+\. Target.*?: \[(.*?)\]", body)


def listed_in(body):
    return _found(r"^\[(.*?)\] ", body)


def cases_in(body):
    """The key, question, wrong answer and label of each case that the judge is shown."""
    cases = []
    for title, key, text in _found(r"^(Question|Wrong|Label) ?(\d*): (.*)$", body):
        if title == "Question":
            question = text
        elif title == "Wrong":
            wrong = text
        else:
            cases.append((key, question, wrong, text))
    return cases


def written(body):
    for key, target in enumerate(targets_in(body), 1):
        number = stable_hash(body["messages"], key) % 10**9
        labels = [target, *(other for other in listed_in(body) if other != target)][:3]
        yield {
            "key": str(key),
            "subject": "Sums",
            "skill": "Add one",
            "question": f"Which is {number} + 1?",
            "correct": str(number + 1),
            "wrong": [{"id": each, "answer": str(number - at)} for at, each in enumerate(labels)],
        }


def solved(body):
    for key, number, options in _found(r"^Question (\d+): \D*(\d+).*\n((?:[A-Z]: .*\n)+)", body):
        right = re.search(rf"^(.): {int(number) + 1}$", options, re.MULTILINE)
        yield {"key": key, "working": "Add.", "choice": right[1] if right else "none"}


def author(edit=lambda entries: entries, score=lambda question, wrong, label: 5):
    """`edit` changes what it writes."""

    def answer(body):
        if job_of(body) == "write":
            return reply(body, edit(list(written(body))))
        if job_of(body) == "solve":
            return reply(body, list(solved(body)))
        cases = cases_in(body)
        return reply(body, [{"key": k, "check": "So.", "score": score(*c)} for k, *c in cases])

    return answer
