"""Which edits to Leeway's code count, on small modules written for the purpose."""

import sys
from textwrap import dedent
from types import SimpleNamespace

import pytest

from leeway.jobs.digest import digest
from leeway.jobs.leeway_code import reachable
from leeway.jobs.leeway_code.spelling import source_digest

JOB = "from leeway.toy.tools import tool\ndef job(x):\n    return tool(x)\n"
TOOL = "def tool(x):\n    return x * VALUE\n"


@pytest.fixture
def digest_of(tmp_path, monkeypatch):
    """The digest of `leeway.toy.main:job`, with VALUE in its modules' text replaced."""
    import leeway

    monkeypatch.setattr(leeway, "__path__", [*leeway.__path__, str(tmp_path)])

    def digest_of(modules, value):
        for name, text in ({"__init__": "", "main": JOB, "tools": TOOL} | modules).items():
            path = tmp_path / "toy" / f"{name}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).replace("VALUE", value))
        reachable.forget()
        return digest(reachable.code_digests(reachable.Roots(frozenset(["leeway.toy.main:job"]))))

    for name in "leeway.toy", "leeway.toy.inner":
        folder = tmp_path.joinpath(*name.split(".")[1:])
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(__path__=[str(folder)]))
    yield digest_of
    monkeypatch.undo()
    reachable.forget()


def main(text):
    return {"main": text}


def tools(text):
    return {"tools": text}


PLAIN = "def tool(x):\n    return x\n"
COUNTED = {
    "a function": {},
    "a constant": tools("K = VALUE\nJ = 2 * K\ndef tool(x):\n    return x * J"),
    "a default": tools("def tool(x, k=VALUE):\n    return x * k"),
    "a relative import": main("from .tools import tool\ndef job(x):\n    return tool(x)"),
    "a relative module": main("from . import tools\ndef job(x):\n    return tools.tool(x)"),
    "a full name": main(
        "import leeway.toy.tools\ndef job(x):\n    return leeway.toy.tools.tool(x)"
    ),
    "an alias": main("import leeway.toy.tools as t\ndef job(x):\n    return t.tool(x)"),
    "a star": main("from .tools import *\ndef job(x):\n    return tool(x)"),
    "a late import": main("def job(x):\n    from .tools import tool as t\n    return t(x)"),
    "an import under if": main("if X:\n    from . import tools\ndef job(x):\n    tools.tool(x)"),
    "an import under try": main(
        "try:\n    from .tools import tool\nexcept E:\n    tool = None\ndef job(x):\n    tool(x)"
    ),
    "through __init__": {"__init__": "from .tools import tool", "main": JOB.replace(".tools", "")},
    "an effect in __init__": {"__init__": "torch.set_default_dtype(VALUE)", "tools": PLAIN},
    "a settings module": {"settings": TOOL, "main": JOB.replace("tools", "settings")},
    "another import of one name": {
        "a1": PLAIN,
        "a2": "def tool(x):\n    return -x",
        "main": "from . import a1, a2\nfrom .aVALUE import tool\njob = a1.tool, a2.tool, tool",
    },
    "an overload": tools(f"{PLAIN}@overload(tool)\ndef _compiled(x):\n    return VALUE"),
    "a module imported for its effect": {
        "extra": "register(VALUE)",
        "tools": f"from . import extra\n{PLAIN}",
    },
    "an entry added to a table": tools("T = {}\nT['a'] = VALUE\ndef tool(x):\n    return T[x]"),
    "a module named in a string": main("def job(x):\n    import_module('leeway.toy.tools').f(x)"),
    "a function named in a string": main("def job(x):\n    resolve('leeway.toy.tools:tool')(x)"),
    "a module named in part": main("def job(x):\n    import_module(f'leeway.toy.to{x}').f(x)"),
    "a module beside this one": main("def job(x):\n    import_module(f'.{x}', __package__).f(x)"),
    "a module of a folder": {
        "inner/__init__": "",
        "inner/one": TOOL,
        "main": "from . import inner\ndef job(x):\n    import_module(f'{inner.__name__}.{x}')",
    },
    "a module handed over": main("from . import tools\ndef job(x):\n    return use(tools)"),
    "a method": tools("class A:\n    def f(self):\n        return VALUE\ntool = lambda x: A().f()"),
    "a special method": tools("class tool:\n    def __call__(self):\n        return VALUE"),
    "a field's default": tools("@dataclass\nclass tool:\n    k: int = VALUE"),
    "a base's method": tools(
        "class A:\n    def f(s):\n        return VALUE\nclass B(A): ...\ntool = lambda x: B().f()"
    ),
    "a method that torch calls": tools(
        "class A(nn.Module): ...\nclass tool(A):\n    def forward(self):\n        return VALUE"
    ),
    "a method named by parts": tools(
        "class A:\n    def on_a(s):\n        return VALUE\ntool = lambda x: getattr(A(), f'on_{x}')"
    ),
    "a Triton annotation": tools("def tool(x: tl.intVALUE):\n    return x"),
    "a condition that acts": tools(
        "def tool(x):\n    if x.pop(VALUE):\n        raise LeewayError()"
    ),
    "a refusal that is caught": tools(
        """
        def tool(x):
            try:
                if x > VALUE:
                    raise LeewayError("no")
            except LeewayError:
                return 0
        """
    ),
    "a check that is caught": tools(
        """
        def check_size(x):
            return 1 / (x - VALUE)
        def tool(x):
            try:
                check_size(x)
            except ArithmeticError:
                return 0
        """
    ),
}
IGNORED = {
    "a comment": tools(f"{PLAIN}# VALUE"),
    "a docstring": tools("def tool(x):\n    'VALUE'\n    return x"),
    "another function": tools(f"{PLAIN}def other():\n    return VALUE"),
    "another constant": tools(f"{PLAIN}K = VALUE"),
    "an unused import": tools(f"from math import aVALUE\n{PLAIN}"),
    "another method": tools("class tool:\n    def cost(self):\n        return VALUE"),
    "annotations": tools("def tool(x: AVALUE) -> BVALUE:\n    y: CVALUE = x\n    return y"),
    "an error": tools("def tool(x):\n    if f(x):\n        why = 'VALUE'\n        raise E(why)"),
    "a limit": tools(
        "def tool(x):\n    if len(x) > VALUE:\n        raise LeewayError('no')\n    f(x)"
    ),
    "a log": tools("def tool(x):\n    logging.warning('VALUE')\n    print(VALUE)\n    return x"),
    "a check": tools("def _require_big(x):\n    f(VALUE)\ndef tool(x):\n    _require_big(x)"),
    "a bar": tools("def tool(x):\n    with progress('VALUE') as bar:\n        bar.update(VALUE)"),
}


@pytest.mark.parametrize("case", COUNTED)
def test_what_a_job_can_reach_counts(digest_of, case):
    assert digest_of(COUNTED[case], "1") != digest_of(COUNTED[case], "2")


@pytest.mark.parametrize("case", IGNORED)
def test_what_cannot_change_a_number_does_not(digest_of, case):
    assert digest_of(IGNORED[case], "1") == digest_of(IGNORED[case], "2")


# Python 3.12 changed how each of the functions, classes and f-strings here is parsed or unparsed.
VARIED = r"""
@dataclass
class tool(Base):
    k: ClassVar[int] = VALUE
    def __call__(self, x, /, *rest, y=-1.5e-9, **more):
        a, *b = [z async for z in x] if 0 else {**more, "é\U0001fae8": b"\0", 1j: ...}, None
        match x:
            case {"k": [1, *_]} | tool(k=None) if not rest:
                return f"{x!r:>{y}} and {a['k']}" "more" f"{y=}{x:{y}{y}}{''}" f"{x:}" u""
        try:
            yield (n := x[1:, ::2]) @ x, lambda: (yield)
        except* ValueError:
            del n
"""


def test_digests_are_the_same_in_every_version_of_python(digest_of):
    """These came from Python 3.11, 3.12 and 3.13 alike."""
    assert source_digest(VARIED.encode()) == "2ccb696dff728dd8"
    assert digest_of(tools(VARIED), "1") == "f8c2c946d9964760"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("f(1)", "f(1.0)"),
        ("f(1)", "f(True)"),
        ("f(0)", "f(None)"),
        ("f(a)", "f('a')"),
        ("x[a:]", "x[:a]"),
        ("f'{a}'", "f'{a!r}'"),
        ("def f(*, a=1, b): g()", "def f(*, a, b=1): g()"),
        ("if a:\n  f()\n  g()", "if a:\n  f()\ng()"),
        ("match a:\n  case None: f()", "match a:\n  case False: f()"),
    ],
)
def test_code_that_differs_has_another_digest(one, other):
    assert source_digest(one.encode()) != source_digest(other.encode())
