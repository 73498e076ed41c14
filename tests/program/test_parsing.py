import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from grader.program.parsing import Broken, parse

quick = settings(derandomize=True, deadline=None, max_examples=300, database=None)
SOUND = [
    "def f(x):\n    return x",
    "@decorated\ndef g():\n    '''A docstring\nat the margin.'''\n\n    pass",
    "table = [\n1,\n2,\n]",
    "if a:\n    b\nelse:\n    c",
    "try:\n    import a\nexcept ImportError:\n    pass",
    "class A:\n# a comment\n    b = 1",
]
UNSOUND = [
    "def broken(x)\n    return x",
    "def broken(x):\n    return (x",
    "def broken(x):\n    return x，1",
    "def broken(x):\nreturn x",
    "def broken(x):\n    a = 1\n  b = 2",
    "def broken(x):\n    return 'x",
]


@quick
@given(st.lists(st.sampled_from(SOUND)), st.sampled_from(UNSOUND), st.lists(st.sampled_from(SOUND)))
def test_a_syntax_error_leaves_the_other_statements_as_they_were(before, broken, after):
    found = parse("\n".join([*before, broken, *after]))
    sound = ast.parse("\n".join([*before, "\n" * broken.count("\n"), *after])).body
    kept = [node for node in found if not isinstance(node, Broken | ast.Return)]
    assert [(n.lineno, ast.dump(n)) for n in kept] == [(n.lineno, ast.dump(n)) for n in sound]
    assert [node.name for node in found if isinstance(node, Broken)] == ["broken"]


@quick
@given(st.text("def ab():\n\t'\"#[]\\@=\0，", max_size=60))
def test_any_text_parses_to_lines_that_it_has(text):
    lines = [node.line if isinstance(node, Broken) else node.lineno for node in parse(text)]
    assert lines == sorted(lines)
    assert all(0 < line <= text.count("\n") + 1 for line in lines)
