"""A finished profile, as plain data and in pitviper's formats."""

import collections
import html
import json
import os
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple, Union

from . import _binary
from ._binary import Error, Path


class Frame(NamedTuple):
    name: str
    file: str  # empty if it is not known
    line: int  # 0 if it is not known
    library: str  # of a native frame


class Stack(NamedTuple):
    """All samples of one thread that had these frames."""

    frames: Tuple[Frame, ...]  # the outermost first
    samples: int
    growth: int  # bytes that it took and kept, with memory=True
    pid: int
    tid: int
    thread_name: str


class Function(NamedTuple):
    name: str
    file: str
    first_line: int
    library: str
    own: int  # samples that end in it
    total: int  # samples that hold it, however often


def _frames_from_leaf(tables: Dict[str, Any], stack: int) -> Iterator[int]:
    while stack:
        yield tables["stacks"][stack]["frame"]
        stack = tables["stacks"][stack]["caller"]


def _stacks(tables: Dict[str, Any]) -> List[Stack]:
    frames = [Frame(f["name"], f["file"], f["line"], f["library"]) for f in tables["frames"]]
    samples: collections.Counter[Tuple[Tuple[Frame, ...], int, int, str]] = collections.Counter()
    growth = samples.copy()
    for total in tables["totals"]:
        path = tuple(frames[index] for index in _frames_from_leaf(tables, total["stack"]))
        thread = tables["threads"][total["thread"]]
        key = (path[::-1], thread["pid"], thread["tid"], thread["name"])
        samples[key] += total["samples"]
        growth[key] += total["growth_kib"] * 1024
    return [Stack(key[0], count, growth[key], *key[1:]) for key, count in samples.most_common()]


def _functions(tables: Dict[str, Any]) -> List[Function]:
    keys = [(f["name"], f["file"], f["first_line"], f["library"]) for f in tables["frames"]]
    own: collections.Counter[Tuple[str, str, int, str]] = collections.Counter()
    held = own.copy()
    for total in tables["totals"]:
        path = [keys[index] for index in _frames_from_leaf(tables, total["stack"])]
        own.update(dict.fromkeys(path[:1], total["samples"]))
        held.update(dict.fromkeys(path, total["samples"]))
    functions = [Function(*key, own[key], count) for key, count in held.items()]
    return sorted(functions, key=lambda function: (-function.own, -function.total, function))


def _labels(tables: Dict[str, Any]) -> Dict[str, Dict[Union[str, int], int]]:
    counts: Dict[str, collections.Counter[Union[str, int]]] = {}
    for total in tables["totals"]:
        for label in tables["label_sets"][total["labels"]] if "labels" in total else []:
            values = counts.setdefault(label["key"], collections.Counter())
            values[label["value"]] += total["samples"]
    return {key: dict(values.most_common()) for key, values in counts.items()}


def write(content: bytes, path: Path, format: Optional[str], **options: object) -> None:
    flags = _binary.flags(output=os.path.abspath(path), format=format, **options)
    _binary.run(["convert", *flags, "-"], content)


class Result:
    """What was sampled. It needs no file, and can be pickled."""

    def __init__(self, content: bytes) -> None:
        """From the bytes of any file that `pitviper convert` reads."""
        self._content = content
        self._tables: Dict[str, Any] = json.loads(self._run("convert", format="stacks"))
        self._stacks: Optional[List[Stack]] = None
        self._functions: Optional[List[Function]] = None
        stats = self._tables["stats"]
        self.samples: int = stats["samples"]
        self.duration: float = stats["duration_seconds"]
        self.rate: int = stats["rate"]
        self.mode: str = stats["mode"]
        self.engine: str = stats["engine"]
        self.categories: Dict[str, int] = stats["categories"]
        self.losses: Dict[str, int] = stats["losses"]

    @property
    def stacks(self) -> List[Stack]:
        """The most sampled first."""
        if self._stacks is None:
            self._stacks = _stacks(self._tables)
        return self._stacks

    @property
    def functions(self) -> List[Function]:
        """Those with the most own samples first."""
        if self._functions is None:
            self._functions = _functions(self._tables)
        return self._functions

    @property
    def labels(self) -> Dict[str, Dict[Union[str, int], int]]:
        """For each key, the samples of each of its values, the most sampled first."""
        return _labels(self._tables)

    def select(self, **options: object) -> "Result":
        """The samples that pass filters of `pitviper convert`, such as label="request=/orders"."""
        flags = _binary.flags(format="recording", **options)
        return Result(_binary.run(["convert", *flags, "-"], self._content))

    def save(self, path: Path, format: Optional[str] = None, **options: object) -> None:
        """Options are those of `pitviper convert`, such as threads=True or focus="parse"."""
        write(self._content, path, format, **options)

    def report(self, view: str = "flat", **options: object) -> str:
        """The text of `pitviper report`, with its views and options."""
        return self._run("report", view=view, **options)

    def _run(self, command: str, **options: object) -> str:
        return _binary.run([command, *_binary.flags(**options), "-"], self._content).decode()

    def __repr__(self) -> str:
        return (
            f"<pitviper.Result: {self.samples} samples in {self.duration:.2f} s, {self.mode} mode>"
        )

    def _repr_html_(self) -> str:
        page = html.escape(self._run("convert", format="html"))
        return (
            '<iframe title="pitviper report" sandbox="allow-scripts" '
            f'style="width:100%;height:640px;border:0" srcdoc="{page}"></iframe>'
        )


def load(path: Path) -> Result:
    """Reads a recording, a pprof file or collapsed stacks."""
    with open(path, "rb") as file:
        content = file.read()
    try:
        return Result(content)
    except Error as error:
        raise Error(str(error).replace("standard input", os.fspath(path))) from None
