"""`pytest --pitviper`: profiles the run of the tests, without their collection."""

import contextlib
import itertools
import os
from typing import Any, Callable, Dict, List, Optional

import pytest

from . import Error, Profile, _slowest, profile

_Method = Callable[..., None]
_hook: Callable[..., Callable[[_Method], _Method]] = pytest.hookimpl


def pytest_addoption(parser: Any) -> None:
    add = parser.getgroup("pitviper", "profiling with pitviper").addoption
    add("--pitviper", action="store_true", help="profile the tests")
    add(
        "--pitviper-output",
        metavar="FILE",
        help="where to write; its extension chooses the format (default: a new pitviper.html)",
    )
    add("--pitviper-rate", type=int, default=100, metavar="HZ", help="ticks a second")
    add("--pitviper-mode", choices=["cpu", "wall", "gil"], default="cpu", help="cpu, wall or gil")
    add("--pitviper-native", action="store_true", help="include native frames")
    add("--pitviper-subprocesses", action="store_true", help="include the tests' subprocesses")
    add(
        "--pitviper-my-code",
        metavar="PACKAGES",
        help="installed packages that count as your code, between commas",
    )


def pytest_configure(config: Any) -> None:
    if config.option.pitviper and not config.option.collectonly:
        config.pluginmanager.register(_Profiler(config), "pitviper-profiler")


def _create_numbered(path: str) -> str:
    """Takes that name with an empty file, or else the first of NAME-2.EXT, ... that is free."""
    stem, extension = os.path.splitext(path)
    for number in itertools.count(2):
        try:
            with open(path, "x"):
                break
        except FileExistsError:
            path = f"{stem}-{number}{extension}"
    return path


class _Profiler:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._output = os.path.abspath(config.option.pitviper_output or "pitviper.html")
        self._summary: List[str] = []
        self._seconds: Dict[str, float] = {}
        self._profile: Optional[Profile] = None
        if hasattr(config, "workerinput"):
            folder, name = os.path.split(self._output)
            self._output = os.path.join(folder, f"{config.workerinput['workerid']}-{name}")

    def _start(self) -> Profile:
        option = self._config.option
        with contextlib.ExitStack() as undo:
            if not option.pitviper_output:
                self._output = _create_numbered(self._output)
                undo.callback(os.unlink, self._output)
            started = profile(
                self._output,
                rate=option.pitviper_rate,
                mode=option.pitviper_mode,
                native=option.pitviper_native,
                subprocesses=option.pitviper_subprocesses,
                requests=True,
                my_code=option.pitviper_my_code,
            ).start()
            undo.pop_all()
        return started

    @_hook(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        # With pytest-xdist this process only hands out tests, and each worker profiles itself.
        if self._config.pluginmanager.has_plugin("dsession"):
            return
        try:
            self._profile = self._start()
        except (Error, OSError) as error:
            pytest.exit(f"pitviper: {error}", pytest.ExitCode.USAGE_ERROR)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._seconds[report.nodeid] = self._seconds.get(report.nodeid, 0) + report.duration

    @_hook(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not self._profile or not self._profile.running:
            return
        try:
            self._profile.stop()
            result = self._profile.result
            self._summary += [result.report(limit=10), *_slowest.describe(result, self._seconds)]
            self._summary.append(f"Wrote {self._output}")
        except Error as error:
            self._summary.append(f"Error: {error}")
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["pitviper"] = self._summary[1:] or self._summary

    @_hook(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._summary += getattr(node, "workeroutput", {}).get("pitviper", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("pitviper")
            terminalreporter.write_line("\n".join(self._summary))
