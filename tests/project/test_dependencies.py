"""Which files a script is found to use, and which way the library's imports point."""

import re

import pytest

from projects import ROOT
from whywrong.errors import InputError
from whywrong.files import write_text
from whywrong.project.dependencies import Code

LAYERS = [
    "data", "backends", "llm", "training", "synthesis", "retrieval", "reranking", "fusion",
    "evaluation", "tagging", "project",
]  # fmt: skip
LIBRARY = {
    "lib/__init__.py": "if TYPE_CHECKING:\n  from lib.late import X\ndef __getattr__(name): ...",
    "lib/late.py": "",
    "lib/a.py": "def f():\n  from . import b",
    "lib/b.py": "import lib.a\nif TYPE_CHECKING:\n  import lib.late",
    "lib/pages/__init__.py": "",
    "lib/pages/named.py": "open('stages/lib/pages/page.html')",
    "lib/pages/beside.py": "from ..late import X\nPath(__file__).with_suffix('.txt')",
    "lib/pages/page.html": "",
    "lib/pages/more/part.txt": "",
    "lib/pages/.page.html.swp": "",
}


def used(folder, script):
    for name, text in (LIBRARY | {"script.py": script}).items():
        write_text(folder / name, text)
    names = {name.removeprefix(f"{folder}/") for name in Code(folder).digests(["script"])}
    return {name.removeprefix("lib/") for name in names - {"script.py", "lib/__init__.py"}}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("import json, numpy.linalg", ""),
        ("from lib import a", "a.py b.py"),
        ("from lib import X", "late.py"),
        ("try:\n  pass\nexcept OSError:\n  import lib.late", "late.py"),
        ("import lib.pages.named", "pages/__init__.py pages/named.py pages/page.html"),
        (
            "from lib.pages.beside import *",
            "late.py pages/__init__.py pages/beside.py pages/page.html pages/more/part.txt",
        ),
    ],
)
def test_a_script_uses_what_it_imports_and_what_that_loads(tmp_path, script, expected):
    assert used(tmp_path, script) == set(expected.split())


def test_line_endings_change_no_digest_and_a_syntax_error_is_named(tmp_path):
    def digests(source):
        (tmp_path / "script.py").write_bytes(source)
        return Code(tmp_path).digests(["script"])

    assert digests(b"a = 1\r\nb = 2\r\n") == digests(b"a = 1\nb = 2\n") != digests(b"a = 2\n")
    with pytest.raises(InputError, match=r"script.py, line 2: "):
        digests(b"a = 1\nb = (")


@pytest.mark.parametrize("package", LAYERS)
def test_a_package_imports_only_those_before_it_and_never_reads_the_graphs_params(package):
    source = "".join(
        path.read_text() for path in (ROOT / "stages/whywrong" / package).rglob("*.py")
    )
    imported = set(re.findall(r"from whywrong\.(\w+)", source))
    assert not imported & set(LAYERS[LAYERS.index(package) + 1 :])
    assert package == "project" or not re.search(r'"params\.yaml"|DVC_', source)
