"""The programs that users open pitviper's files with."""

import gzip
import re
import shutil
import subprocess

import pytest

from harness.process import PATIENCE

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="needs go")
needs_protoc = pytest.mark.skipif(not shutil.which("protoc"), reason="needs protoc")


def go_pprof(*arguments):
    """What it prints. It must have no complaint."""
    command = ["go", "tool", "pprof", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    assert all("as range, not regexp" in line for line in result.stderr.splitlines())
    return result.stdout


def go_functions(path, *flags):
    """Own and total count by the name of a function."""
    table = go_pprof("-top", "-nodefraction=0", "-sample_index=0", *flags, path)
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*?)(?: \(\S*inline\))?$", table, re.M)
    return {name: (int(own), int(total)) for own, total, name in rows}


def protoc_fields(path):
    command = ["protoc", "--decode_raw"]
    message = gzip.decompress(path.read_bytes())
    return subprocess.run(command, input=message, capture_output=True, check=True).stdout.decode()
