"""What a user meets before any profile: help, mistakes, completions and the manual page."""

import re
import subprocess

import pytest

from driving import assert_refused, run
from harness.process import PATIENCE


def commands():
    return re.findall(r"^  (\w+)  +[A-Z]", run("--help").stdout, re.MULTILINE)


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("recrod", "did you mean 'record'?"),
        ("record --nativ", "did you mean '--native'?"),
        ("record --subprocess", "did you mean '--subprocesses'?"),
        ("record --full_filenames", "did you mean '--full-filenames'?"),
        ("record --duraiton=5", "did you mean '--duration'?"),
        ("record -pid 5", "did you mean '--pid'?"),
        ("record -native", "did you mean '--native'?"),
        ("agent --frequency 5", "did you mean '--profiling-frequency'?"),
        ("record --locals", "--locals is an option of 'pitviper dump'"),
        ("record --xyzzy", "see 'pitviper record --help'"),
    ],
)
def test_mistyped_word_suggests_the_right_one(typed, hint):
    assert_refused(run(*typed.split()), hint, status=2)


def test_every_command_has_examples_and_help_that_fits_a_terminal():
    assert len(commands()) > 5
    for command in commands():
        text = run(command, "--help").stdout
        assert f"pitviper {command} " in text.split("\nExamples:\n")[1]
        assert max(map(len, text.splitlines())) <= 100


COMPLETIONS = {
    "pitviper doc": "doctor",
    "pitviper record --subp": "--subprocesses",
    "pitviper record -f spe": "speedscope",
    "pitviper dump --core REA": "README",
    "pitviper convert REA": "README",
}
# zsh completes only at a prompt, so it is given a terminal.
SCRIPTS = {
    "bash": """. ./_pitviper; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _pitviper pitviper "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """,
    "fish": "source _pitviper; complete -C $argv[2]",
    "zsh": """zmodload zsh/zpty; zpty z zsh -fi
        zpty -w z 'fpath=($PWD /usr/share/zsh/functions/Completion{,/Base,/Unix,/Zsh})'
        zpty -w z 'autoload compinit; compinit -Du; pitviper() { echo $@: }'
        zpty -w z "$1"$'\\t'; zpty -w z exit; zpty -r z""",
}


@pytest.mark.parametrize("shell", SCRIPTS)
def test_shell_completes_commands_options_and_values(shell, tmp_path):
    (tmp_path / "_pitviper").write_text(run("completions", shell).stdout)
    (tmp_path / "README").touch()
    environment = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "TERM": "dumb"}
    for typed, word in COMPLETIONS.items():
        command = [shell, *["-N"][: shell == "fish"], "-c", SCRIPTS[shell], "name", typed]
        assert word in output_of(*command, cwd=tmp_path, env=environment)


def test_manual_page_is_clean_roff_with_every_option():
    page = output_of(
        "groff", "-man", "-ww", "-Tascii", "-P-cbou", input=run("completions", "man").stdout
    )
    for command in commands():
        for option in re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", run(command, "-h").stdout, re.M):
            assert option in page
