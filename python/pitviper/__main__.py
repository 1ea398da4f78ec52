"""`python -m pitviper`: has `pitviper record` launch a script with this interpreter."""

import os
import re
import subprocess
import sys
from typing import List, Set, Tuple

from . import _binary

USAGE = """\
Usage:
  python -m pitviper [OPTIONS] SCRIPT [ARGUMENTS]
  python -m pitviper [OPTIONS] -m MODULE [ARGUMENTS]

Profiles a Python program. The options are those of 'pitviper record --help'.

Examples:
  python -m pitviper app.py
  python -m pitviper -o waits.html --mode wall -m http.server 8000
"""


def _options_with_values() -> Set[str]:
    text = _binary.run(["record", "--help"]).decode()
    rows = re.findall(r"^ +(?:(-\w), )?(--[\w-]+) [A-Z]", text, re.MULTILINE)
    return {name for row in rows for name in row if name}


def _takes_next_word(option: str, with_values: Set[str]) -> bool:
    if option.startswith("--"):
        return option in with_values
    # In a cluster such as -nr100, the first letter that has a value takes the rest.
    takers = [at for at, letter in enumerate(option) if "-" + letter in with_values]
    return takers[:1] == [len(option) - 1]


def _split(words: List[str]) -> Tuple[List[str], List[str]]:
    """Into pitviper's options and the interpreter's arguments."""
    with_values = _options_with_values()
    at = 0
    while at < len(words) and re.match("-[^mc]", words[at]):
        if words[at] == "--":
            return words[:at], words[at + 1 :]
        at += 2 if _takes_next_word(words[at], with_values) else 1
    return words[:at], words[at:]


def main(words: List[str]) -> int:
    options, program = _split(words)
    if "-h" in options or "--help" in options:
        print(USAGE, end="")
        return 0
    if not program or not (program[0].startswith("-") or os.path.exists(program[0])):
        cause = f"there is no script {program[0]!r}" if program else "give a script, or -m MODULE"
        print(f"Error: {cause}\nHint: see 'python -m pitviper --help'", file=sys.stderr)
        return 2
    # What multiprocessing uses to hand on -O, -W, -X and the like.
    inherited: List[str] = getattr(subprocess, "_args_from_interpreter_flags", list)()
    command = [_binary.find(), "record", *options, "--", sys.executable, *inherited, *program]
    os.execve(command[0], command, _binary.environment())


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except _binary.Error as error:
        sys.exit(f"Error: {error}")
