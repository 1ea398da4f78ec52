"""Makes the images that seed the runtimes target. Usage: runtimes.py java-25|ruby-3.4 ..."""

import lzma
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz.seeds.runtimes import IMAGES
from harness import jvms, rubies
from harness.process import PITVIPER, Target, thread_state, wait_until


def command_for(runtime: str, release: str, folder: Path) -> list[object]:
    if runtime == "ruby":
        return [rubies.of_series(release), rubies.SOURCES / "mill.rb", 1000000]
    jdk = jvms.of_release(int(release))
    assert jdk
    jdk.build(folder)
    flags = ["-XX:+UseSerialGC", "-Xbatch", "-XX:TieredStopAtLevel=1", "-Drounds=500"]
    return jdk.command(folder, "Mill", *flags)


def capture(name: str, folder: Path) -> None:
    """The program is stopped until that happens to be in `grind`."""
    runtime, release = name.split("-")
    with Target(command_for(runtime, release, folder)) as target:
        target.report()
        tids = [int(path.name) for path in Path(f"/proc/{target.pid}/task").iterdir()]
        while True:
            target.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: all(thread_state(tid) == "T" for tid in tids), "it has stopped")
            command = [str(PITVIPER.with_name("fuzz-capture")), str(target.pid), "stacks"]
            result = subprocess.run(command, capture_output=True, check=True)
            target.process.send_signal(signal.SIGCONT)
            if b"grind " in result.stderr:
                break
    sys.stderr.buffer.write(result.stderr)
    (IMAGES / f"{name}.xz").write_bytes(lzma.compress(result.stdout))


for argument in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch:
        capture(argument, Path(scratch))
