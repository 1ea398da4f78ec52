"""Source that Python imports from a zip archive reaches the report."""

import zipfile

import pytest

from driving import await_sleep, run
from harness.html_report import read_report, sources_of
from harness.process import Target

MAIN = "import package.module\npackage.module.wait()\n"
MODULE = "import os\ndef wait():  # é\n    os.write(1, b'1\\n')\n    os.read(0, 1)\n"


def recorded_sources(command, folder, before=lambda: None):
    with Target(command, cwd=folder) as target:
        target.report()
        await_sleep(target.pid)
        before()
        result = run("record", "-i", "-p", target.pid, "-d", 0.05, "-o", folder / "out.html")
    assert result.returncode == 0, result.stderr
    sources = sources_of(read_report(folder / "out.html"))
    return {path.removeprefix(f"{folder}/"): text for path, text in sources.items()}


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with open(path, "wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w", compression) as archive:
            for name, text in members.items():
                archive.writestr(name, text)


APPLICATION = {"__main__.py": MAIN, "package/__init__.py": "", "package/module.py": MODULE}


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_zipapp_has_its_source(python, tmp_path, compression):
    write_zip(tmp_path / "app.pyz", APPLICATION, compression)
    assert recorded_sources([python.path, "app.pyz"], tmp_path) == {
        "app.pyz/__main__.py": MAIN,
        "app.pyz/package/module.py": MODULE,
    }


def test_two_archives_and_one_of_many_members_have_their_source(python, tmp_path):
    write_zip(tmp_path / "app.zip", {"__main__.py": MAIN})
    padding = {f"data/{number}": "" for number in range(20000)}
    write_zip(tmp_path / "lib.egg", {**padding, **{f"in/{n}": t for n, t in APPLICATION.items()}})
    command = ["env", "PYTHONPATH=lib.egg/in", python.path, "app.zip"]
    assert recorded_sources(command, tmp_path) == {
        "app.zip/__main__.py": MAIN,
        "lib.egg/in/package/module.py": MODULE,
    }


def change_a_letter(path):
    path.write_bytes(path.read_bytes().replace(b"def wait", b"def bait"))


def make_a_bomb(path):
    write_zip(path, {**APPLICATION, "package/module.py": "#" * (20 << 20)})


def understate_a_bomb(path):
    make_a_bomb(path)
    sizes = [size.to_bytes(4, "little") for size in (20 << 20, 100)]
    path.write_bytes(path.read_bytes().replace(*sizes))


@pytest.mark.parametrize("damage", [change_a_letter, make_a_bomb, understate_a_bomb])
def test_damaged_member_has_no_source_and_spoils_no_other(python, tmp_path, damage):
    path = tmp_path / "app.pyz"
    write_zip(path, APPLICATION, zipfile.ZIP_STORED)
    found = recorded_sources([python.path, path], tmp_path, lambda: damage(path))
    assert found == {"app.pyz/__main__.py": MAIN}


def test_file_that_is_no_longer_an_archive_gives_no_source(python, tmp_path):
    path = tmp_path / "app.pyz"
    write_zip(path, APPLICATION)
    assert not recorded_sources([python.path, path], tmp_path, lambda: path.write_text("PK" * 99))
