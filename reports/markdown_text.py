"""Users' and models' text inside a Markdown document. It can't add HTML, images, links or headings."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# Whatever these rules don't read stays text, and is escaped when the tree is written out again.
_PARSER = MarkdownIt("zero", {"maxNesting": 100}).enable(
    ["list", "fence", "code", "heading", "backticks", "emphasis", "newline"]
)
# Only what a viewer could read as markup or an automatic link, so that the source stays easy to read.
_INLINE_MARKUP = re.compile(
    r"[\\`*\[\]|@]|(?<![^\W_])_|_(?![^\W_])|<(?![ \d=])|&(?=#?\w+;)|#(?!\w)|\$(?!\d)|~(?!\d)|:(?=//)|(?<=www)\.",
    re.IGNORECASE,
)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=>:]))")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Viewers draw or run some other kinds of code block, such as `mermaid`, which can load images.
_LANGUAGE = re.compile(
    r"(?:ba|z)?sh|shell|console|powershell|sql|python|py|js|javascript|ts|typescript|json|ya?ml|toml|ini|xml"
    r"|css|go|rust|java|kotlin|c|cpp|csharp|ruby|php|diff|dockerfile|hcl|text"
)


def markdown_text(text: str) -> str:
    """One line of Markdown that shows the text as it is, also inside a table cell."""
    return _as_line(_escaped(_one_line(text)))


def markdown_line(text: str) -> str:
    """One line that keeps the text's code spans and emphasis. Not for a table cell."""
    return _as_line(_inline(SyntaxTreeNode(_PARSER.parseInline(_one_line(text))).children))


def markdown_blocks(text: str) -> str:
    """Keeps paragraphs, lists and code blocks too."""
    text = _CONTROLS.sub(" ", text.replace("\r\n", "\n"))
    return _blocks(SyntaxTreeNode(_PARSER.parse(text)).children)


def list_item(marker: str, markdown: str) -> str:
    first, *rest = markdown.split("\n")
    return "\n".join(
        [f"{marker} {first}", *(" " * (len(marker) + 1) + line if line else "" for line in rest)]
    )


def _one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def _escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)


def _as_line(markdown: str) -> str:
    return _BLOCK_START.sub(r"\1\\", markdown.strip())


def _backticks(code: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", code))])


def _inline(nodes: Sequence[SyntaxTreeNode]) -> str:
    written = []
    for node in nodes:
        if node.type == "code_inline":
            ticks, space = _backticks(node.content, 1), " " if "`" in node.content else ""
            written.append(f"{ticks}{space}{node.content}{space}{ticks}")
        elif node.type in ("softbreak", "hardbreak"):
            written.append("\n")
        elif node.type == "text":
            written.append(_escaped(node.content))
        else:
            written.append(f"{node.markup}{_inline(node.children)}{node.markup}")
    return "".join(written)


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> str:
    return "\n\n".join(filter(None, map(_block, nodes)))


def _block(node: SyntaxTreeNode) -> str:
    if node.type in ("fence", "code_block"):
        fence, language = _backticks(node.content, 3), node.info.strip().lower()
        code = node.content.removesuffix("\n")
        return f"{fence}{language if _LANGUAGE.fullmatch(language) else ''}\n{code}\n{fence}"
    if node.type in ("bullet_list", "ordered_list"):
        items = ((f"{item.info}." if item.info else "-", _blocks(item.children)) for item in node.children)
        return "\n".join(list_item(marker, markdown) for marker, markdown in items if markdown)
    if node.type == "heading":
        title = markdown_text(node.children[0].content)
        return f"**{title}**" if title else ""
    return "  \n".join(map(_as_line, _inline(node.children).split("\n")))
