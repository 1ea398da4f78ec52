"""`pytest --pitviper`: profiles the run of the tests, without their collection."""

import os
from typing import Any, Callable, List

import pytest

from . import Error, profile

_Method = Callable[..., None]
_hook: Callable[..., Callable[[_Method], _Method]] = pytest.hookimpl


def pytest_addoption(parser: Any) -> None:
    add = parser.getgroup("pitviper", "profiling with pitviper").addoption
    add("--pitviper", action="store_true", help="profile the tests")
    add(
        "--pitviper-output",
        default="pitviper.html",
        metavar="FILE",
        help="where to write; its extension chooses the format (default: pitviper.html)",
    )
    add("--pitviper-rate", type=int, default=100, metavar="HZ", help="ticks a second")
    add("--pitviper-mode", choices=["cpu", "wall", "gil"], default="cpu", help="cpu, wall or gil")
    add("--pitviper-native", action="store_true", help="include native frames")
    add("--pitviper-subprocesses", action="store_true", help="include the tests' subprocesses")


def pytest_configure(config: Any) -> None:
    if config.option.pitviper and not config.option.collectonly:
        config.pluginmanager.register(_Profiler(config), "pitviper-profiler")


class _Profiler:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._output = os.path.abspath(config.option.pitviper_output)
        self._summary: List[str] = []
        if hasattr(config, "workerinput"):
            folder, name = os.path.split(self._output)
            self._output = os.path.join(folder, f"{config.workerinput['workerid']}-{name}")
        self._profile = profile(
            self._output,
            rate=config.option.pitviper_rate,
            mode=config.option.pitviper_mode,
            native=config.option.pitviper_native,
            subprocesses=config.option.pitviper_subprocesses,
        )

    @_hook(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        # With pytest-xdist this process only hands out tests, and each worker profiles itself.
        if self._config.pluginmanager.has_plugin("dsession"):
            return
        try:
            self._profile.start()
        except Error as error:
            pytest.exit(f"pitviper: {error}", pytest.ExitCode.USAGE_ERROR)

    @_hook(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not self._profile.running:
            return
        try:
            self._profile.stop()
            self._summary += [self._profile.result.report(limit=10), f"Wrote {self._output}"]
        except Error as error:
            self._summary.append(f"Error: {error}")
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["pitviper"] = self._summary[-1:]

    @_hook(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._summary += getattr(node, "workeroutput", {}).get("pitviper", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("pitviper")
            terminalreporter.write_line("\n".join(self._summary))
