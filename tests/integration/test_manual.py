"""Links in the Markdown files lead somewhere, and so do the pages that the source names."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from harness.process import PITVIPER, ROOT

DOCS = ROOT / "docs"
NOT_SOURCE = {".git", "build", "node_modules", "__pycache__"}


def source_files():
    """It does not ask git, as an unpacked sdist has no repository."""
    for folder, folders, files in os.walk(ROOT):
        if "pyvenv.cfg" in files or "CACHEDIR.TAG" in files:
            folders.clear()
            continue
        folders[:] = set(folders) - NOT_SOURCE
        yield from (Path(folder, name) for name in set(files) - NOT_SOURCE)


def pages():
    return [path for path in source_files() if path.suffix == ".md"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """GitHub drops a heading's punctuation, and numbers the headings that repeat."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.+)", prose(page), re.M):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def relative_links(page):
    links = re.findall(r"\]\(([^\s)]+)", re.sub(r"`[^`]*`", "", prose(page)))
    return [link for link in links if not re.match(r"[a-z]+:", link)]


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_link_check_finds_a_missing_page_and_a_missing_heading(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `--x` flag\n## Twice\n## Twice\n```\n# comment [a](in-code.md)\n```\n"
        '[a](#the---x-flag) [`b`](page.md#twice-1 "title") [c](https://example.com/none)\n'
        "[d](none.md) [e](#comment) ![f](none.png)\n"
    )
    links = relative_links(page)
    assert len(links) == 5
    broken = [link for link in links if not leads_somewhere(link, page)]
    assert broken == ["none.md", "#comment", "none.png"]


def test_every_relative_link_leads_to_a_file_and_its_heading():
    links = [(link, page) for page in pages() for link in relative_links(page)]
    assert len(links) > 100
    assert [(link, page) for link, page in links if not leads_somewhere(link, page)] == []


def test_every_page_that_the_source_names_exists():
    named = [
        (name.decode(), path)
        for path in source_files()
        for name in re.findall(rb"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", path.read_bytes())
    ]
    assert len(named) > 10
    readme = ROOT / "README.md"
    assert [(name, path) for name, path in named if not leads_somewhere(name, readme)] == []


def test_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / link.partition("#")[0] for link in relative_links(index)}
    assert set(DOCS.rglob("*.md")) - listed == {index}


def test_whole_manual_is_installed(tmp_path):
    command = ["cmake", "--install", PITVIPER.parent, "--prefix", "/usr"]
    subprocess.run(command, env={**os.environ, "DESTDIR": str(tmp_path)}, check=True)
    installed = tmp_path / "usr/share/doc/pitviper"
    wanted = [path.relative_to(ROOT) for path in [*DOCS.rglob("*"), *ROOT.glob("*.md")]]
    assert [path for path in wanted if not (installed / path).exists()] == []
