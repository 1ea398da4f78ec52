"""Runs targets/receiver.py, and tells what it was sent."""

import collections
import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.interpreters import CACHE
from harness.process import TARGETS, Target

PYTHON = CACHE / "decoders/bin/python"
PPROF_SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")

# No package has Pyroscope's schema, of which this is the part that is used. The rest is the way to
# a sample in opentelemetry-proto 1.9, and its fields there.
PUSH_SCHEMA = """
syntax = "proto3";
package push.v1;
message Pair { string name = 1; string value = 2; }
message Payload { bytes raw_profile = 1; }
message Series { repeated Pair labels = 1; repeated Payload samples = 2; }
message PushRequest { repeated Series series = 1; }

message OldSample {
  int32 stack = 1; repeated int64 values = 2; repeated int32 attributes = 3; int32 link = 4;
}
message OldProfile { repeated OldSample samples = 2; }
message OldScope { repeated OldProfile profiles = 2; }
message OldResource { repeated OldScope scopes = 2; }
message OldRequest { repeated OldResource resources = 1; }
"""

needs_decoders = pytest.mark.skipif(
    not (PYTHON.exists() and PPROF_SCHEMA.exists() and shutil.which("protoc")),
    reason="needs protoc, pprof's schema, and 'tools/install-matrix decoders'",
)
each_receiver = pytest.mark.parametrize("kind", ["pyroscope", "otlp"])


class Receiver:
    def __init__(self, folder, port):
        self.log, self.port = folder / "requests", port
        self.url = f"http://127.0.0.1:{port}"

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def fail(self, **statuses):
        """From now on, for each service that is named."""
        (self.log.parent / "next").write_text(json.dumps(statuses))
        (self.log.parent / "next").rename(self.log.parent / "failing")

    def accepted(self):
        return [request for request in self.requests() if "stacks" in request]

    def stacks(self):
        return sum(
            (collections.Counter(r["stacks"]) for r in self.accepted()), collections.Counter()
        )


@contextlib.contextmanager
def receiver(**settings):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "push.proto").write_text(PUSH_SCHEMA)
        (folder / "requests").touch()
        (folder / "failing").write_text("{}")
        schemas = ["-I.", f"-I{PPROF_SCHEMA.parent}", "push.proto", PPROF_SCHEMA.name]
        subprocess.run(["protoc", "-oschemas", *schemas], cwd=folder, check=True)
        command = [PYTHON, TARGETS / "receiver.py", "schemas", json.dumps(settings)]
        with Target(command, cwd=folder, stderr=subprocess.DEVNULL) as target:
            yield Receiver(folder, target.report())
