"""Moodle XML, and QTI 1.2, 2 and 3 as a single file or a zip package."""

import html
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring
from zipfile import BadZipFile

from whywrong.data.reading.limits import open_archive
from whywrong.data.reading.quizzes import Item, earning, item_grid
from whywrong.errors import InputError


def grid(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        items = [item for root in _documents(path) for item in _items(root)]
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise InputError(f"{path}: not a readable quiz export ({error})") from None
    return item_grid(path, items)


def _documents(path: Path) -> Iterator[Element]:
    if path.suffix.lower() == ".xml":
        yield _parsed(str(path), path.read_bytes())
        return
    with open_archive(path) as archive:
        for name in archive.namelist():
            if name.lower().endswith(".xml") and not name.startswith("__MACOSX"):
                yield _parsed(f"{path}, {name}", archive.read(name))


def _parsed(place: str, content: bytes) -> Element:
    """Python's parser fetches no external entity. QTI 3's qti-item-body becomes itembody."""
    try:
        root = fromstring(content.lstrip())
    except (ParseError, LookupError) as error:
        raise InputError(f"{place}: not valid XML ({error})") from None
    for element in root.iter():
        name = element.tag.rpartition("}")[2].lower()
        element.tag = name[4:].replace("-", "") if name.startswith("qti-") else name
        element.attrib = {
            key.rpartition("}")[2].lower().replace("response-", "response"): value
            for key, value in element.attrib.items()
        }
    return root


def _items(root: Element) -> Iterator[Item | None]:
    if root.tag == "quiz":
        yield from _moodle(root)
    elif root.tag == "questestinterop":
        yield from map(_qti_1, root.iter("item"))
    else:
        yield from map(_qti_2, root.iter("assessmentitem"))


def _moodle(quiz: Element) -> Iterator[Item | None]:
    category = ""
    for question in quiz.iter("question"):
        if question.get("type") == "category":
            category = question.findtext("category/text", "")
        elif question.get("type") not in ("multichoice", "multichoiceset"):
            yield None
        else:
            answers = question.findall("answer")
            single = question.findtext("single", "true").strip() in ("true", "1")
            marks = [float(answer.get("fraction") or 0) for answer in answers]
            yield Item(
                _content(question.find("questiontext/text")),
                [_content(answer.find("text")) for answer in answers],
                earning(marks, several=not single),
                question.findtext("idnumber", "").strip(),
                question.findtext("name/text", "").strip(),
                category,
            )


def _qti_1(item: Element) -> Item | None:
    responses = [each for each in item.iter() if re.fullmatch("response_(?!label).*", each.tag)]
    kinds = [(each.text or "").lower() for each in item.iter("fieldentry")]
    if [each.tag for each in responses] != ["response_lid"] or "true_false_question" in kinds:
        return None
    labels = list(responses[0].iter("response_label"))
    marks = dict.fromkeys((label.get("ident", "") for label in labels), 0.0)
    for rule in item.iter("respcondition"):
        negated = {each for negation in rule.iter("not") for each in negation.iter("varequal")}
        for chosen in set(rule.iter("varequal")) - negated:
            for score in rule.iter("setvar"):
                text = (score.text or "").strip()
                mark = float(text) if re.fullmatch(r"-?\d*\.?\d+", text) else float("max" in text)
                if (key := (chosen.text or "").strip()) in marks:
                    marks[key] = max(marks[key], mark * (score.get("action") != "Subtract"))
    in_options = {each for label in labels for each in label.iter()}
    parts = [each for shown in item.iter("presentation") for each in shown.iter()]
    return Item(
        _material([each for each in parts if each not in in_options]),
        [_material(list(label.iter())) for label in labels],
        earning(list(marks.values()), responses[0].get("rcardinality", "").lower() == "multiple"),
        item.get("ident", ""),
        item.get("title", ""),
    )


def _material(parts: list[Element]) -> str:
    return "\n".join(
        f'<img alt="{html.escape(part.get("label", ""))}">'
        if part.tag == "matimage"
        else _content(part)
        for part in parts
        if part.tag in ("mattext", "matemtext", "mat_formattedtext", "matimage")
    )


def _qti_2(item: Element) -> Item | None:
    body = item.find("itembody")
    asked = [each for each in item.iter() if each.tag.endswith("interaction")]
    if body is None or [each.tag for each in asked] != ["choiceinteraction"]:
        return None
    for parent in list(body.iter()):
        for child in parent:
            if child.tag.startswith("feedback") or child.tag == "rubricblock":
                child.text, child[:] = "", []  # They give the answer away.
    choices = list(asked[0].iter("simplechoice"))
    keys, options = [each.get("identifier") for each in choices], list(map(_content, choices))
    for choice in choices:
        choice.text, choice[:] = "", []
    right = []
    for declared in item.iter("responsedeclaration"):
        if declared.get("identifier") == asked[0].get("responseidentifier"):
            stated = {
                (each.text or "").strip() for each in declared.findall("correctresponse/value")
            }
            mapped = {
                each.get("mapkey", each.get("map-key")): each.get(
                    "mappedvalue", each.get("mapped-value", "0")
                )
                for each in declared.iter("mapentry")
            }
            marks = [float(key in stated if stated else mapped.get(key, 0)) for key in keys]
            right = earning(marks, declared.get("cardinality") == "multiple")
    return Item(_content(body), options, right, item.get("identifier", ""), item.get("title", ""))


def _content(element: Element | None) -> str:
    """Its text, which may be HTML, or the markup inside it."""
    if element is None or not len(element):
        return "" if element is None else element.text or ""
    inner = (tostring(child, encoding="unicode", method="html") for child in element)
    return f"<div>{html.escape(element.text or '')}{''.join(inner)}</div>"
