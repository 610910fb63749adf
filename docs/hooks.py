"""MkDocs hooks that make a site of pages that were written to be read in the repository.

The README becomes the home page, each source file that a page links to gets a page of its own, and
GitHub's ``math`` blocks become MathML.
"""

import posixpath
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(\.\./([^)]+)\)")
README_LINK = re.compile(r"\]\((?!#|\w+:)([^)]+)\)")
FORMULA = re.compile(r"^```math\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the home page and the sources. A missing source is left to the check of links."""
    home = README_LINK.sub(_as_seen_from_docs, (ROOT / "README.md").read_text(encoding="utf-8"))
    files.append(File.generated(config, "index.md", content=home))
    text = "".join(page.content_string for page in files.documentation_pages())
    for path in sorted(set(SOURCE_LINK.findall(text))):
        if (ROOT / path).is_file():
            files.append(File.generated(config, _page_of(path), content=_listing(path)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Point links at the sources' pages, and typeset the formulas."""
    markdown = SOURCE_LINK.sub(lambda link: f"]({_page_of(link[1])})", markdown)
    return FORMULA.sub(lambda block: convert(block[1], display="block"), markdown)


def _as_seen_from_docs(link: re.Match[str]) -> str:
    return f"]({posixpath.relpath(link[1], 'docs')})"


def _page_of(path: str) -> str:
    return f"source/{path.lstrip('.').replace('/', '-')}.md"  # MkDocs leaves out dotfiles


def _listing(path: str) -> str:
    language = Path(path).suffix.lstrip(".") or "text"
    code = (ROOT / path).read_text(encoding="utf-8")
    return f"---\nsearch: {{exclude: true}}\n---\n# `{path}`\n\n````{language}\n{code}````\n"
