"""The project's own tools."""

import re
import subprocess
import sys

from driving import run
from harness.process import PITVIPER, ROOT


def test_layer_check_refuses_an_include_from_above(tmp_path):
    (tmp_path / "target").mkdir()
    (tmp_path / "target/a.c").write_text('#include "base/map.h"\n#include "engine/engine.h"\n')
    result = run(ROOT / "tools/check_layers.py", tmp_path, program=sys.executable)
    assert result.returncode == 1
    assert result.stderr == f"{tmp_path}/target/a.c: target/ may not include engine/engine.h\n"


def test_install_honours_prefix_and_destdir(tmp_path):
    settings = [f"BUILD={PITVIPER.parent}", f"DESTDIR={tmp_path}", "PREFIX=/opt/tools"]
    subprocess.run(["make", "-C", ROOT, "install", *settings], check=True)
    assert run("--version", program=tmp_path / "opt/tools/bin/pitviper").stdout == run("-V").stdout


def test_manual_lists_every_option():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    commands = re.findall(r"^  (\w+)  +[A-Z]", run("--help").stdout, re.MULTILINE)
    assert "record" in commands
    for command in commands:
        options = re.findall(r"--[a-z-]+", run(command, "--help").stdout)
        assert options
        assert [option for option in options if option not in manual] == []
