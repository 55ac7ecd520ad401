"""Every link in the manual leads somewhere."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from .pages import PAGES, tokens


@cache
def anchors(page):
    """Those that GitHub gives the page's headings."""
    seen, found = Counter(), set()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def links(page):
    """The address, file and anchor of each link and picture that stays in the repository."""
    for part in (part for token in tokens(page) for part in token.children or ()):
        if (link := part.attrGet("href") or part.attrGet("src")) and not (url := urlsplit(link)).scheme:
            yield link, (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def broken(page):
    return [link for link, file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert not broken(page)


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert not {page.resolve() for page in others} - {file for _, file, _ in links(readme)}


def test_a_missing_file_picture_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `a.b` flag\n# Twice\n# Twice\n```\n# code\n```\n"
        "[a](#the-ab-flag) [b](page.md#twice-1) [c](#code) [d](gone.md) ![e](gone.png)\n\n"
        "| table |\n|---|\n| [f](page.md#twice-2) |\n"
    )
    assert broken(page) == ["#code", "gone.md", "gone.png", "page.md#twice-2"]
