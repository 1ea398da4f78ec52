import re
import subprocess
from collections.abc import Iterable

from fuzz.seeds import with_commands
from harness.process import PITVIPER, ROOT

MEMORY = b""""memory":{"summaries":[{"process":0,"limitation":"None.","isOfPeak":1,"kill":2,
"limit":1024,"milliseconds":5,"types":[{"name":"dict","count":-3,"bytes":99999}]}]}"""


def page(*flags: str) -> bytes:
    """Without the style and the script, which no reader looks at."""
    recording = ROOT / "tests/data/version-2.pitviper"
    command = [str(PITVIPER), "convert", str(recording), "-f", "html", *flags]
    whole = subprocess.run(command, capture_output=True, check=True).stdout
    [data] = re.findall(rb'<script id="profile".*?</script>', whole, re.S)
    return b"<!doctype html>" + bytes(data)


def make() -> Iterable[bytes]:
    first = (ROOT / "tests/data/version-1.html").read_bytes()
    pages = page("--from", "3"), page("--to", "1", "--full-filenames"), first
    for choice in (0, 1, 7):
        yield from with_commands(*pages, choice=choice)
    yield from with_commands(pages[0].replace(b'"resident":', MEMORY + b',"resident":'))
