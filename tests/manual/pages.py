"""Reads the pages of the manual."""

import re

from markdown_it import MarkdownIt

from ..support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def code_blocks(page):
    """The language and text of each, in the page's order."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def file_name(code):
    """A block is a file if its first line is a comment that holds only a file's name."""
    found = re.match(r"(?://|#) (\w+\.\w+)\n", code)
    return found and found[1]


def save_examples(page, folder):
    """Saves a page's files, and its `python` blocks as one module. Returns how many tests that has.

    A block that is marked `py` is a fragment, and is left out.
    """
    blocks = code_blocks(page)
    for _, code in code_blocks("README.md") + blocks:
        if name := file_name(code):
            (folder / name).write_text(code, "utf-8")
    module = "\n\n".join(code for language, code in blocks if language == "python")
    (folder / f"test_{(ROOT / page).stem}.py").write_text(module, "utf-8")
    return len(re.findall(r"\bdef test_", module))
