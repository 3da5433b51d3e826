"""Two questions as other tools export them. Every file here holds the same wrong answers."""

import json
import re

EXPECTED = [
    ["Halve 1/2", "1/4", "1"], ["Halve 1/2", "1/4", "2/4"],
    ["Is -6 < x?", "-10", "(2, 3)"], ["Is -6 < x?", "-10", "2"],
]  # fmt: skip


def keyed(header, first, second):
    return f'{header}\nHalve 1/2,1,1/4,2/4,{first}\nIs -6 < x?,"(2, 3)",2,-10,{second}\n'


def listed(first, second):
    return f'question,options,answer\nHalve 1/2,"{first}",B\nIs -6 < x?,"{second}",C\n'


ITEMS = [
    {"question": "Halve 1/2", "choices": [1, "1/4", "2/4"], "answer": "B", "rationale": "1/4"},
    {"question": "Is -6 < x?", "choices": {"A": "(2, 3)", "B": 2, "C": -10}, "answer": "C"},
]
MARKED = [
    {
        "stem": "Halve 1/2",
        "options": [{"text": t, "correct": t == "1/4"} for t in ("1", "1/4", "2/4")],
    },
    {
        "stem": "Is -6 < x?",
        "options": [{"text": t, "isCorrect": t == "-10"} for t in ("(2, 3)", "2", "-10")],
    },
]
MOODLE = """<?xml version="1.0" encoding="UTF-8"?>
<quiz>
  <question type="category"><category><text>$course$/top/Fractions</text></category></question>
  <question type="multichoice">
    <name><text>Q</text></name>
    <questiontext format="html"><text><![CDATA[<p dir="ltr">Halve 1/2<br></p>]]></text></questiontext>
    <single>true</single>
    <answer fraction="0"><text>1</text><feedback><text>No</text></feedback></answer>
    <answer fraction="100"><text>&lt;p&gt;1/4&lt;/p&gt;</text></answer>
    <answer fraction="25"><text>2/4</text></answer>
  </question>
  <question type="essay"><questiontext><text>Why?</text></questiontext></question>
  <question type="multichoice">
    <questiontext><text>Tick two</text></questiontext><single>false</single>
    <answer fraction="60"><text>1</text></answer><answer fraction="40"><text>2</text></answer>
  </question>
  <question type="multichoice">
    <questiontext><text><![CDATA[Is -6 &lt; x?]]></text></questiontext>
    <answer fraction="-50"><text>(2, 3)</text></answer><answer fraction="0"><text>2</text></answer>
    <answer fraction="100"><text>-10</text></answer>
  </question>
</quiz>"""
GIFT = """// question: 0  name: Switch category
$CATEGORY: $course$/top/Fractions

::Q\\:1::[html]<p dir\\="ltr">Halve 1/2</p>{
\t~1#No, 1 = 2/2
\t=1/4
\t~%25%2/4
\t####Halving divides by 2.
}

Two is even. {T}

Tick two {~%50%1 ~%50%2 ~3}

Is -6 < x? {~(2, 3) ~2 =-10}
"""


def qti_1(question, options, right, cardinality="Single"):
    labels = "".join(
        f'<response_label ident="o{at}"><material><mattext>{text}</mattext></material></response_label>'
        for at, text in enumerate(options)
    )
    wanted = "".join(f'<varequal respident="r">o{at}</varequal>' for at in right)
    return (
        f'<item ident="i"><presentation><material><mattext texttype="text/html">{question}'
        f'</mattext></material><response_lid ident="r" rcardinality="{cardinality}"><render_choice>'
        f"{labels}</render_choice></response_lid></presentation><resprocessing>"
        '<respcondition><conditionvar><varequal respident="r">o0</varequal></conditionvar>'
        '<displayfeedback linkrefid="f"/></respcondition>'
        f'<respcondition><conditionvar>{wanted}</conditionvar><setvar action="Set">100</setvar>'
        "</respcondition></resprocessing></item>"
    )


def qti_2(question, options, right, cardinality="single"):
    choices = "".join(
        f'<simpleChoice identifier="o{at}">{text}<feedbackInline>No</feedbackInline></simpleChoice>'
        for at, text in enumerate(options)
    )
    values = "".join(f"<value>o{at}</value>" for at in right)
    return (
        '<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1">'
        f'<responseDeclaration identifier="R" cardinality="{cardinality}"><correctResponse>{values}'
        '</correctResponse></responseDeclaration><itemBody><choiceInteraction responseIdentifier="R">'
        f"<prompt>{question}</prompt>{choices}</choiceInteraction></itemBody></assessmentItem>"
    )


def qti_3(*item):
    text = qti_2(*item).replace("responseIdentifier", "response-identifier")
    return re.sub(
        r"<(/?)(?!math|m[fn])([a-zA-Z]+)",
        lambda tag: f"<{tag[1]}qti-" + re.sub("[A-Z]", lambda c: "-" + c[0].lower(), tag[2]),
        text,
    )


HALF = '<math xmlns="http://www.w3.org/1998/Math/MathML"><mfrac><mn>1</mn><mn>2</mn></mfrac></math>'
FIRST, SECOND = (["1", "1/4", "2/4"], [1]), ("Is -6 &lt; x?", ["(2, 3)", "2", "-10"], [2])
QTI_1 = [
    qti_1("&lt;div&gt;Halve 1/2&lt;/div&gt;", *FIRST),
    qti_1("Tick two", "123", [0, 1], "Multiple"),
    qti_1(*SECOND),
]
PACKAGES = {
    name: [
        item(f"Halve {HALF}", *FIRST),
        item("Tick two", "123", [0, 1], "multiple"),
        item(*SECOND),
    ]
    for name, item in {"qti2.zip": qti_2, "qti3.zip": qti_3}.items()
}
FILES = {
    "plain.csv": keyed("Stem,Option A,Option B,Option C,Key", "B", "C"),
    "remarks.csv": keyed(
        "Question (text),Option (A),Option (B),Option (C),Correct answer(s),Question #",
        "B,1",
        "C,2",
    ),
    "letters.csv": keyed("Question,A,B,C,Answer", "(b)", "Option C"),
    "dressed.csv": keyed("Question,choice_a,choice_b,choice_c,Correct", "B) 1/4", "c."),
    "texts.csv": keyed("Question,A,B,C,Answer", r"\(\frac{1}{4}\)", "-10"),
    "mixed.csv": keyed("Question,A,B,C,Answer", "1/4", "C"),
    "from1.csv": keyed("Question,A,B,C,Answer", "2.0", "3"),
    "from0.csv": keyed("prompt,option0,option1,option2,answer", "1.0", "2.0"),
    "distractors.csv": "question,correct answer,distractor 1,distractor 2,distractor 3\n"
    'Halve 1/2,1/4,1,2/4,\nIs -6 < x?,-10,"(2, 3)",2,\n',
    "long.csv": "Question,Correct answer,Wrong answer,Rationale\n"
    + "".join('"{}","{}","{}",Worked\n'.format(*row) for row in EXPECTED),
    "passage.csv": "Passage,Question,A,B,C,Key\n,Halve 1/2,1,1/4,2/4,B\n"
    'Is -6,< x?,"(2, 3)",2,-10,C\n',
    "labels.csv": listed("A) 1 B) 1/4 C) 2/4", "a ) (2, 3) , b ) 2 , c ) -10"),
    "bars.csv": listed("1 | 1/4 | 2/4", "(2, 3); 2; -10"),
    "lines.csv": listed("A. 1\nB. 1/4\nC. 2/4", "(2, 3), 2, -10"),
    "python.csv": listed("['1', '1/4', '2/4']", "['(A) (2, 3)' '(B) 2' '(C) -10']"),
    "array.json": json.dumps(ITEMS, indent=1),
    "lines.json": "\n".join(map(json.dumps, ITEMS)),
    "marked.json": json.dumps({"title": "Quiz", "questions": MARKED}),
    "moodle.xml": MOODLE,
    "quiz.gift": GIFT,
    "gift.txt": GIFT,
    "canvas.xml": f"<questestinterop><section>{''.join(QTI_1)}</section></questestinterop>",
}
