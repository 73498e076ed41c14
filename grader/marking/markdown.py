"""A student's Markdown and mathematics as HTML that can neither run nor load anything."""

import base64
import html
import mimetypes
import re
from collections.abc import Mapping, Sequence
from posixpath import normpath
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.reports.text import printable

MAX_MARKDOWN = 50_000  # characters, less pasted images; anything longer is shown as it was typed
MAX_FORMULA = 5_000

_PASTED_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]*")
_MACRO = re.compile(r"\\(?:[a-z]*command|[a-z]*environment|[egx]?def|let|Declare\w*)\b")
_TAGS = re.compile(
    r"math|m(?:row|[ino]|text|space|frac|sqrt|root|style|padded|phantom|enclose"
    r"|sub|sup|subsup|under|over|underover|table|tr|td)"
)
# None of these can hide text or move it out of sight, as a colour or an offset can.
_ATTRIBUTES = re.compile(
    r"display|displaystyle|mathvariant|accent|stretchy|fence|form|movablelimits|linethickness"
    r"|columnalign|notation"
)


def render(text: str, files: Mapping[str, bytes] | None = None) -> Markup:
    """Return the HTML. An image is shown if it is pasted into the text, or is among `files`."""
    text = printable(text)
    if len(_PASTED_IMAGE.sub("", text)) > MAX_MARKDOWN:
        return Markup("<pre>{}</pre>").format(text)
    return Markup(_markdown.render(text, {"files": files or {}}))


def _formula(latex: str, display: bool) -> str:
    """Return MathML, or the source where it cannot be converted."""
    source = f'<code class="tex">{html.escape(latex)}</code>'
    if len(latex) > MAX_FORMULA or _MACRO.search(latex):  # macros can expand without end
        return source
    try:
        return _mathml(convert_to_element(latex, display="block" if display else "inline"))
    except Exception:  # latex2mathml's errors have no common base
        return source


def _mathml(element: Element) -> str:
    """Write out only known tags and attributes: latex2mathml passes on links, styles and HTML."""
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{html.escape(value)}"'
        for name, value in element.attrib.items()
        if _ATTRIBUTES.fullmatch(name) or (name == "width" and re.fullmatch(r"\d[.\d]*em", value))
    )
    text = html.escape(html.unescape(element.text or ""))
    return f"<{tag}{attributes}>{text}{''.join(map(_mathml, element))}</{tag}>"


def _image(_: RendererHTML, tokens: Sequence[Token], index: int, __: Any, env: Any) -> str:
    address, description = str(tokens[index].attrs["src"]), html.escape(tokens[index].content)
    inline = address
    if data := env["files"].get(name := normpath(unquote(address))):
        kind, _encoding = mimetypes.guess_file_type(name)
        inline = f"data:{kind};base64,{base64.b64encode(data).decode()}"
    if _PASTED_IMAGE.fullmatch(inline):
        return f'<img src="{inline}" alt="{description}">'
    return f'<span class="tag">image not shown: {description} ({html.escape(address[:200])})</span>'


def _cell(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Leave out the style attribute, which the page's policy forbids."""
    return f"<{tokens[index].tag}>"


# Links stay as they were typed, so that a click cannot lead anywhere.
_markdown = MarkdownIt("js-default").disable(["link", "autolink", "reference"])
_markdown.use(
    dollarmath_plugin,
    allow_labels=False,
    allow_digits=False,
    allow_blank_lines=False,
    double_inline=True,
    renderer=lambda latex, options: _formula(latex, options["display_mode"]),
)
_markdown.use(amsmath_plugin, renderer=lambda latex: _formula(latex, True))
_markdown.add_render_rule("image", _image)
_markdown.add_render_rule("th_open", _cell)
_markdown.add_render_rule("td_open", _cell)
