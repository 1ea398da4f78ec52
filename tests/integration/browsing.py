"""Runs the scripts of tests/browser/ in Chromium and in Firefox."""

import os
import shutil
import subprocess

import pytest

from harness.process import ROOT

each_browser = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"])
# Firefox is slow to start, so `make test` gives it only some of the scripts.
firefox_in_matrix = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox-esr", marks=pytest.mark.matrix)]
)


def browse(browser, script, *arguments):
    if not (ROOT / "node_modules").exists() or not shutil.which(browser):
        pytest.skip(f"needs {browser} ('tools/install-packages lint'), and 'npm ci'")
    command = ["node", ROOT / f"tests/browser/{script}.js", *arguments]
    subprocess.run(command, check=True, env={**os.environ, "PITVIPER_BROWSER": browser})
