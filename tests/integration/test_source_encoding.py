"""Source that is not UTF-8 is shown as its coding line says."""

import pytest

from driving import run
from harness import recordings
from harness.html_report import read_report, sources_of

SOURCE = 9


def shown_lines(source, folder):
    """The third line of the source, in the HTML report and in `report`."""
    file = recordings.Builder()
    file.run(5, (file.thread(file.process(7, "app"), 7, "main"), "f:3", recordings.ACTIVE))
    path, text = file.string("/srv/app.py"), len(file.strings)
    file.add(recordings.STRING, source)
    file.add(SOURCE, path, text)
    (folder / "run.pitviper").write_bytes(file.finish())
    assert run("convert", folder / "run.pitviper", "-o", folder / "out.html").returncode == 0
    in_page = sources_of(read_report(folder / "out.html"))["/srv/app.py"].split("\n")[2]
    return in_page, run("report", folder / "run.pitviper", "--view", "lines").stdout


@pytest.mark.parametrize(
    ("head", "encoding", "word"),
    [
        ("# -*- coding: latin-1 -*-\n", "latin-1", "café ÿ"),
        ("#!/usr/bin/python\r\n# vim: set fileencoding=ISO_8859-15 :\r", "iso8859-15", "5 €"),
        ("\n  #coding:windows-1252", "cp1252", "“€ž”"),
        ("# coding=koi8_r\n# coding=latin-1", "koi8-r", "змея"),
        ("# coding: latin-1\n", "utf-8", "café"),
    ],
)
def test_source_is_decoded_by_its_coding_line(head, encoding, word, tmp_path):
    line = f"say('{word}')"
    in_page, in_report = shown_lines(f"{head}\n{line}\n".encode(encoding), tmp_path)
    assert in_page == line
    assert line in in_report


@pytest.mark.parametrize(
    "head",
    ["x = 1\n# coding: latin-1", "# coding: latin-99\n", "# coding:\n", "# coding: cp1252\n"],
)
def test_byte_of_no_known_encoding_is_spelled_out(head, tmp_path):
    for shown in shown_lines(head.encode() + b"\nsay('\x81')\n", tmp_path):
        assert "say('\\x81')" in shown
