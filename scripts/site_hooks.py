"""What MkDocs needs beyond docs/, so that each page can stay plain Markdown with links that work in a checkout."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
LINKED = ["README.md", "CHANGELOG.md", "notebooks/*.ipynb", "scenarios/*.toml", "scenarios/*.txt"]
API_ROW = re.compile(r"^\| `(transnet\.[\w.]+)`", re.MULTILINE)
RETURNED = ("Result", "Comparison", "Plots", "Snapshot")  # users never construct these


def api_entry(name: str) -> str:
    return f"::: {name}\n    options: {{merge_init_into_class: {not name.endswith(RETURNED)}}}"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in (path for pattern in LINKED for path in ROOT.glob(pattern)):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    markdown = re.sub(r"\]\((docs|\.\.)/", "](", markdown)  # the site has docs/ and the root in one folder
    if page.file.src_uri == "glossary.md":
        page.meta["search"] = {"boost": 10}  # a word's meaning comes before its uses
    if page.file.src_uri == "api.md":
        entries = "\n\n".join(api_entry(name) for name in API_ROW.findall(markdown))
        markdown = API_ROW.sub(r"| [`\1`][\1]", markdown) + f"\n## In full\n\n{entries}\n"
    return markdown
