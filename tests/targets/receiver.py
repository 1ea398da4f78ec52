"""A loopback receiver of Pyroscope pushes and OTLP profiles, with Pyroscope's default limits.

Usage: receiver.py DESCRIPTORS SETTINGS. It reports its port, and logs to the file `requests`.
DESCRIPTORS is protoc's set of pprof's schema and the push request. SETTINGS is JSON:
`answers` to give first, each [status, headers], [status, headers, body] or null; `body_limit`;
`certificate`; `port`; `any_age`. The file `failing` maps a service to the status that its profiles
get.

A path may start with a receiver of OTLP_RECEIVERS, whose answers are then given as its source words
them. The default is the first.
"""

import collections
import gzip
import http.server
import json
import re
import ssl
import sys
import time
import uuid
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as otlp

from reporting import report

messages = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes()).file
)
settings = json.loads(sys.argv[2])
answers = collections.deque(settings.get("answers", []))

OTLP_RECEIVERS = [
    "collector",
    "collector-0.147",
    "collector-without-profiles",
    "pyroscope",
    "pyroscope-2.1",
    "pyroscope-1.19",
]
TEXT = "text/plain; charset=utf-8"


class Refusal(Exception):
    pass


def require(condition, status, cause):
    if not condition:
        raise Refusal(status, cause)


def check_limits(size, count, started):
    require(size <= 2 << 20, 429, "larger than the burst")
    require(count <= 16000, 400, "too many samples")
    is_recent = -600 < time.time() - started / 1e9 < 3600
    require(is_recent or settings.get("any_age"), 400, "outside the ingestion window")


def check_service(name):
    status = json.loads(Path("failing").read_text()).get(name)
    cause = "resource_exhausted: limit reached" if status == 429 else "as told"
    require(not status, status, f"push series with index 0 and id {uuid.uuid4()} failed: {cause}")


def decode_push(headers, body, _):
    require(headers["Content-Type"] == "application/proto", 415, "not protobuf")
    (series,) = messages["push.v1.PushRequest"].FromString(body).series
    labels = {label.name: label.value for label in series.labels}
    require(len(labels) == len(series.labels) <= 30, 400, "repeated labels, or too many")
    require(labels.get("service_name") and labels.get("__name__"), 400, "no service or name")
    for name, value in labels.items():
        require(re.fullmatch(r"[a-z_]+", name) and len(value.encode()) <= 2048, 400, "bad label")
    check_service(labels["service_name"])
    raw = gzip.decompress(series.samples[0].raw_profile)
    profile = messages["perftools.profiles.Profile"].FromString(raw)
    check_limits(len(raw), len(profile.sample), profile.time_nanos)
    strings = profile.string_table
    functions = {function.id: strings[function.name] for function in profile.function}
    names = {each.id: functions[each.line[0].function_id] for each in profile.location}
    *types, period = (
        f"{strings[each.type]}:{strings[each.unit]}"
        for each in [*profile.sample_type, profile.period_type]
    )
    require(not any("-" in name for name in types), 400, "sample type contains -")
    stacks, values = collections.Counter(), collections.Counter()
    for sample in profile.sample:
        require(not sample.label, 400, "each label of a sample would make a series")
        require(len(sample.value) == len(types), 400, "sample value length mismatch")
        stacks[";".join(names[each] for each in sample.location_id[::-1])] += sample.value[0]
        for name, value in zip(types, sample.value):
            values[f"{labels['__name__']}:{name}:{period}"] += value
    return labels, profile.time_nanos, profile.period, +stacks, +values


def check_dictionary(dictionary):
    for field, table in dictionary.ListFields():
        entries = [e if isinstance(e, str) else e.SerializeToString() for e in table]
        require(len(set(entries)) == len(entries), 400, "repeated entries")
        require(not entries[0] or field.name == "link_table", 400, "no empty entry")
    require(len(dictionary.ListFields()) == 7, 400, "a table is missing")


def misread_otlp(raw, product):
    """Whatever passes these checks is accepted, with its values taken for other fields."""
    request = messages["push.v1.OldRequest"].FromString(raw)
    for sample in request.resources[0].scopes[0].profiles[0].samples:
        size = sample.ByteSize()
        sample.DiscardUnknownFields()
        if product == "collector-0.147":
            require(sample.ByteSize() == size, 400, "proto: wrong wireType = 2 for field LinkIndex")
        else:
            require(sample.values, 500, "failed to convert otel profile: sample value is required")
    return []


def decode_otlp(headers, body, product):
    require(headers["Content-Type"] == "application/x-protobuf", 415, "not protobuf")
    raw = gzip.decompress(body) if headers["Content-Encoding"] == "gzip" else body
    if product in ("collector-0.147", "pyroscope-1.19"):
        return misread_otlp(raw, product)
    request = otlp.ExportProfilesServiceRequest.FromString(raw)
    known = request.ByteSize()
    request.DiscardUnknownFields()
    require(request.ByteSize() == known, 400, "unknown fields")
    dictionary, (resource,) = request.dictionary, request.resource_profiles
    check_dictionary(dictionary)
    labels = {each.key: each.value.string_value for each in resource.resource.attributes}
    check_service(labels["service.name"])
    strings = dictionary.string_table
    names = [
        strings[dictionary.function_table[each.lines[0].function_index].name_strindex]
        for each in dictionary.location_table[1:]
    ]
    stacks, values = collections.Counter(), collections.Counter()
    for profile in resource.scope_profiles[0].profiles:
        check_limits(len(raw), len(profile.samples), profile.time_unix_nano)
        require(len(profile.profile_id) == 16, 400, "no id")
        # Pyroscope takes the metric's name from the period's type.
        require(profile.period and profile.period_type.type_strindex, 400, "invalid metric name")
        name = ":".join(
            strings[index]
            for each in (profile.sample_type, profile.period_type)
            for index in (each.type_strindex, each.unit_strindex)
        )
        for sample in profile.samples:
            values[name] += sum(sample.values)
            frames = dictionary.stack_table[sample.stack_index].location_indices[::-1]
            if name.startswith("samples:"):
                stacks[";".join(names[each - 1] for each in frames)] += sum(sample.values)
    return labels, profile.time_unix_nano, profile.period, +stacks, +values


DECODERS = {"/push.v1.PusherService/Push": decode_push, "/v1development/profiles": decode_otlp}


def accept(decoder, product):
    """The status, type and body of an answer, as for explain()."""
    if decoder is decode_push:
        return 200, "application/proto", b""
    # The Collector always writes the field for a partial success.
    return 200, "application/x-protobuf", b"\n\0" if product.startswith("collector") else b""


def explain(decoder, product, status, cause):
    if decoder is decode_push:
        return status, "application/json", json.dumps({"code": "x", "message": cause}).encode()
    if not decoder or product.startswith("pyroscope"):
        status = 500 if (product, status) == ("pyroscope-2.1", 429) else status
        return status, TEXT, f"{cause}\n".encode()
    partial = otlp.ExportProfilesPartialSuccess(rejected_profiles=1, error_message=cause)
    # A Status has its message in the same field.
    whole = otlp.ExportProfilesServiceResponse(partial_success=partial)
    message = whole if status == 200 else partial
    return status, "application/x-protobuf", message.SerializeToString()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        facts = {"path": self.path, "headers": dict(self.headers), "at": time.monotonic()}
        first = self.path.split("/")[1]
        product = first if first in OTLP_RECEIVERS else OTLP_RECEIVERS[0]
        decoder = DECODERS.get(self.path.removeprefix(f"/{product}"))
        decoder = None if product == "collector-without-profiles" else decoder
        (status, kind, answer), headers = accept(decoder, product), {}
        try:
            require(decoder, 404, "404 page not found")
            if answers and (scripted := answers.popleft()):
                status, headers, *page = scripted
                require(page, status, "as scripted \x1b[0m")
                kind, answer = None, page[0].encode()
            else:
                require(len(body) <= settings.get("body_limit", 64 << 20), 413, "too large")
                keys = ["labels", "time", "period", "stacks", "values"]
                facts.update(zip(keys, decoder(self.headers, body, product)))
        except Refusal as refusal:
            status, kind, answer = explain(decoder, product, *refusal.args)
        headers = {"Content-Type": kind, **headers} if kind else headers
        with open("requests", "a") as log:
            print(json.dumps({**facts, "status": status}), file=log)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(answer)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


server = http.server.HTTPServer(("127.0.0.1", settings.get("port", 0)), Handler)
if "certificate" in settings:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(settings["certificate"])
    server.socket = context.wrap_socket(server.socket, server_side=True)
report(server.server_port)
server.serve_forever()
