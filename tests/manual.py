"""Running the examples of a page of the manual."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from transnet.cli import main

BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split("&&"):
            if (words := shlex.split(command, comments=True))[:1] == ["transnet"]:
                yield words


def run_examples(text, name, monkeypatch):
    namespace = {"__name__": "__main__"}
    monkeypatch.setattr("transnet.explorer.server.serve", lambda *_: None)  # it would wait for Ctrl-C
    for file, language, block in BLOCK.findall(text):
        if language == "toml" and (named := re.match(r"# (\S+\.toml)\n", block)):
            file = named[1]
        if file:
            Path(file).write_text(block, "utf-8")
        elif language == "python":
            exec(compile(block, name, "exec"), namespace)
        elif language == "sh":
            for words in commands(block):
                monkeypatch.setattr(sys, "argv", words)
                with pytest.raises(SystemExit) as ended:
                    main()
                assert not ended.value.code, words
