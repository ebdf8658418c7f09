"""The short view that a notebook shows of an object. Users' names stay text."""

import html
from collections.abc import Iterable, Sequence
from typing import Any


def notebook_html(
    above: Iterable[str], header: Sequence[str], rows: Iterable[Sequence[Any]], below: Iterable[str]
) -> str:
    """Return a table between paragraphs."""
    body = "".join(f"<tr>{_tagged('td', cells)}</tr>" for cells in rows)
    table = f"<table><thead><tr>{_tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
    content = _tagged("p", above) + table + _tagged("p", below)
    # The classes keep a notebook from typesetting what stands between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


def _tagged(tag: str, texts: Iterable[Any]) -> str:
    return "".join(f"<{tag}>{html.escape(str(text))}</{tag}>" for text in texts)
