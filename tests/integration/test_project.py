"""The project's own tools."""

import re
import subprocess
import sys

from driving import run
from harness.process import PITVIPER, ROOT


def test_layer_check_refuses_an_include_from_above(tmp_path):
    (tmp_path / "target").mkdir()
    (tmp_path / "target/a.c").write_text('#include "base/map.h"\n#include "source/engine.h"\n')
    result = run(ROOT / "tools/check_layers.py", tmp_path, program=sys.executable)
    assert result.returncode == 1
    assert result.stderr == f"{tmp_path}/target/a.c: target/ may not include source/engine.h\n"


def test_install_honours_prefix_and_destdir(tmp_path):
    settings = [f"BUILD={PITVIPER.parent}", f"DESTDIR={tmp_path}", "PREFIX=/opt/tools"]
    subprocess.run(["make", "-C", ROOT, "install", *settings], check=True)
    prefix = tmp_path / "opt/tools"
    assert run("--version", program=prefix / "bin/pitviper").stdout == run("-V").stdout
    for subject, path in {
        "man": "man/man1/pitviper.1",
        "bash": "bash-completion/completions/pitviper",
        "zsh": "zsh/site-functions/_pitviper",
        "fish": "fish/vendor_completions.d/pitviper.fish",
    }.items():
        assert (prefix / "share" / path).read_text() == run("completions", subject).stdout


def test_link_named_py_spy_never_replaces_the_real_one(tmp_path):
    def install():
        settings = ["--assume-old=install", f"DESTDIR={tmp_path}", "PREFIX="]
        return run("-C", ROOT, "install-py-spy", *settings, program="make")

    link = tmp_path / "bin/py-spy"
    link.parent.mkdir()
    link.write_text("the real one")
    assert "remove that file" in install().stderr
    assert link.read_text() == "the real one"
    link.unlink()
    assert [install().returncode, install().returncode] == [0, 0]
    assert str(link.readlink()) == "pitviper"


def test_manual_page_of_the_uploader_lists_every_option():
    page = (ROOT / "packaging/pitviper-push.1").read_text().replace("\\-", "-")
    usage = run("--help", program=PITVIPER.with_name("pitviper-push")).stdout
    assert set(re.findall(r"--[a-z-]+", page)) == set(re.findall(r"--[a-z-]+", usage))


def test_manual_lists_every_option():
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    commands = re.findall(r"^  (\w+)  +[A-Z]", run("--help").stdout, re.MULTILINE)
    assert "record" in commands
    for command in commands:
        options = re.findall(r"--[a-z-]+", run(command, "--help").stdout)
        assert options
        assert [option for option in options if option not in manual] == []
