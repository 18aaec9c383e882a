"""MkDocs hooks: the README is the site's first page, and no page is left out of the navigation."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files


def _listed(nav: Any) -> Iterator[str]:
    if isinstance(nav, str):
        yield nav
    else:
        for entry in nav.values() if isinstance(nav, dict) else nav:
            yield from _listed(entry)


def on_files(files: Files, config: Any) -> Files:
    readme = Path(config.config_file_path).with_name("README.md").read_text(encoding="utf-8")
    readme = re.sub(r"\[([^\]]*)\]\((?!docs/|https?:|#)[^)]*\)", r"\1", readme)  # These files are not on the site.
    files.append(File.generated(config, "index.md", content=readme.replace("](docs/", "](")))
    if others := {page.src_uri for page in files.documentation_pages()} - set(_listed(config.nav)):
        config.nav.append({"More": sorted(others)})
    return files
