import re
import subprocess
from collections.abc import Iterable

from fuzz.seeds import with_commands
from harness import timed, weighted
from harness.process import PITVIPER, ROOT

MEMORY = b""""memory":{"summaries":[{"process":0,"limitation":"None.","isOfPeak":1,"kill":2,
"limit":1024,"milliseconds":5,"types":[{"name":"dict","count":-3,"bytes":99999}]}]}"""


def page(recording: bytes, *flags: str) -> bytes:
    """Without the style and the script, which no reader looks at."""
    command = [str(PITVIPER), "convert", "-", "-f", "html", *flags]
    whole = subprocess.run(command, input=recording, capture_output=True, check=True).stdout
    [data] = re.findall(rb'<script id="profile".*?</script>', whole, re.S)
    return b"<!doctype html>" + bytes(data)


def make() -> Iterable[bytes]:
    first = (ROOT / "tests/data/version-1.html").read_bytes()
    second = (ROOT / "tests/data/version-2.pitviper").read_bytes()
    pages = page(second, "--from", "3"), page(second, "--to", "1", "--full-filenames"), first
    yield from with_commands(page(weighted.shop().finish()))
    yield from with_commands(page(timed.eventful().finish()))
    for choice in (0, 1, 7):
        yield from with_commands(*pages, choice=choice)
    yield from with_commands(pages[0].replace(b'"resident":', MEMORY + b',"resident":'))
