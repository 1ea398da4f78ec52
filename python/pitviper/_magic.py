"""The %%pitviper cell magic."""

import argparse
import importlib
import shlex
from typing import TYPE_CHECKING, Any

from ._profile import profile
from ._result import Result

if TYPE_CHECKING:
    from typing import NoReturn  # from Python 3.6.2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        usage_error = importlib.import_module("IPython.core.error").UsageError
        raise usage_error(f"{message}\n{self.format_usage()}")


def _parser() -> _Parser:
    parser = _Parser(
        "%%pitviper",
        description="Profile this cell, and show its flame graph. The result is the cell's value.",
        add_help=False,
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="also write the profile there")
    parser.add_argument("-f", "--format", help="of FILE (default: by its extension)")
    parser.add_argument("-r", "--rate", type=int, default=100, metavar="HZ", help="ticks a second")
    parser.add_argument("--mode", choices=["cpu", "wall", "gil"], default="cpu")
    parser.add_argument("-n", "--native", action="store_true", help="include native frames")
    parser.add_argument("-s", "--subprocesses", action="store_true", help="include descendants")
    parser.add_argument("--memory", action="store_true", help="follow resident size")
    parser.add_argument("--gc", action="store_true", help="mark garbage collections")
    parser.add_argument("--my-code", metavar="PACKAGES", help="installed ones that are yours")
    return parser


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext pitviper`."""
    parser = _parser()

    def pitviper(line: str, cell: str) -> Result:
        run = profile(**vars(parser.parse_args(shlex.split(line))))
        source = shell.transform_cell(cell)
        code = shell.compile(source, shell.compile.cache(source), "exec")
        run.start()
        try:
            exec(code, shell.user_global_ns, shell.user_ns)
        except BaseException:
            # A cell is often interrupted because it is slow, and then its profile is wanted most.
            importlib.import_module("IPython.display").display(run.stop())
            raise
        run.stop()
        return run.result

    pitviper.__doc__ = parser.format_help()
    shell.register_magic_function(pitviper, "cell")
