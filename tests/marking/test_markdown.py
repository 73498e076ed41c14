"""What students write is shown, and does nothing."""

from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.marking.markdown import MAX_MARKDOWN, render

PIXEL = "data:image/png;base64,iVBORw0KGgo="
ACTIVE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "[a](javascript:alert(1))",
    "<http://127.0.0.1:9/>",
    '![a" onerror="x](http://127.0.0.1:9/a.png)',
    "![a](data:image/svg+xml;base64,AAAA)",
    r"$\text{<script>alert(1)</script>}$",
    r"$\text{&lt;img src=x&gt;}$",
    r"$\href{javascript:alert(1)}{x}$",
    r"$\style{background:url(//127.0.0.1:9/)}{x}$",
    r'$\color{" onclick="x}{y} \hspace{" onclick="x}$',
    r"\begin{align}\text{<iframe>}\end{align}",
    '```" onclick="x\n```',
    "|a|\n|:-:|\n|b|",
]


def active_parts(html):
    found = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            if tag in ("script", "img", "a", "iframe", "style", "svg"):
                found.append(tag)
            found.extend(n for n, _ in attributes if n.startswith(("on", "href", "src", "style")))

    Parser().feed(html)
    return found


@pytest.mark.parametrize("text", ACTIVE)
def test_nothing_is_active(text):
    assert active_parts(render(text)) == []


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*ACTIVE, *"$\n{}`\\^", "$$", "\n\n", r"\frac"]), max_size=6))
def test_nothing_is_active_in_any_mixture(pieces):
    assert active_parts(render("".join(pieces))) == []


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**a** `b`", "<strong>a</strong> <code>b</code>"),
        (r"$\frac{a}{b} < \eta$", "</mfrac><mo>&lt;</mo><mi>η</mi>"),
        ("So\n$$\nx^2\n$$\nand on", '<math display="block"><mrow><msup>'),
        (r"\begin{align}a &= b\end{align}", "<mtable"),
        (r"$\frac{$", r"\frac{"),
        (r"$\def\a{\a\a}\a$", r'<code class="tex">\def'),
        ("From $5 to $10", "From $5 to $10"),
        ("[this](http://127.0.0.1:9/)", "[this](http://127.0.0.1:9/)"),
        (f"![plot]({PIXEL})", f'<img src="{PIXEL}" alt="plot">'),
        pytest.param("<" * (MAX_MARKDOWN + 1), "<pre>&lt;&lt;", id="long"),
    ],
)
def test_an_answer_is_shown(text, html):
    assert html in render(text)
