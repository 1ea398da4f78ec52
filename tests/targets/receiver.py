"""A loopback receiver of Pyroscope pushes and OTLP profiles, with Pyroscope's default limits.

Usage: receiver.py DESCRIPTORS SETTINGS. It reports its port, and logs to the file `requests`.
DESCRIPTORS is protoc's set of pprof's schema and the push request. SETTINGS is JSON:
`answers` to give first, each [status, headers] or null; `body_limit`; `certificate`; `port`.
"""

import collections
import gzip
import http.server
import json
import re
import ssl
import sys
import time
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as otlp

from reporting import report

messages = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes()).file
)
settings = json.loads(sys.argv[2])
answers = collections.deque(settings.get("answers", []))


class Refusal(Exception):
    pass


def require(condition, status, cause):
    if not condition:
        raise Refusal(status, cause)


def check_limits(size, count, started):
    require(size <= 2 << 20, 429, "larger than the burst")
    require(count <= 16000, 400, "too many samples")
    require(-600 < time.time() - started / 1e9 < 3600, 400, "outside the ingestion window")


def decode_push(headers, body):
    require(headers["Content-Type"] == "application/proto", 415, "not protobuf")
    (series,) = messages["push.v1.PushRequest"].FromString(body).series
    labels = {label.name: label.value for label in series.labels}
    require(len(labels) == len(series.labels) <= 30, 400, "repeated labels, or too many")
    require(labels.get("service_name") and labels.get("__name__"), 400, "no service or name")
    for name, value in labels.items():
        require(re.fullmatch(r"[a-z_]+", name) and len(value.encode()) <= 2048, 400, "bad label")
    raw = gzip.decompress(series.samples[0].raw_profile)
    profile = messages["perftools.profiles.Profile"].FromString(raw)
    check_limits(len(raw), len(profile.sample), profile.time_nanos)
    strings = profile.string_table
    functions = {function.id: strings[function.name] for function in profile.function}
    names = {each.id: functions[each.line[0].function_id] for each in profile.location}
    stacks = collections.Counter()
    for sample in profile.sample:
        require(not sample.label, 400, "each label of a sample would make a series")
        require(sample.value[1] == sample.value[0] * profile.period, 400, "wrong time")
        stacks[";".join(names[each] for each in sample.location_id[::-1])] += sample.value[0]
    return labels, profile.time_nanos, profile.period, stacks


def check_dictionary(dictionary):
    for field, table in dictionary.ListFields():
        entries = [e if isinstance(e, str) else e.SerializeToString() for e in table]
        require(len(set(entries)) == len(entries), 400, "repeated entries")
        require(not entries[0] or field.name == "link_table", 400, "no empty entry")
    require(len(dictionary.ListFields()) == 7, 400, "a table is missing")


def decode_otlp(headers, body):
    require(headers["Content-Type"] == "application/x-protobuf", 415, "not protobuf")
    raw = gzip.decompress(body) if headers["Content-Encoding"] == "gzip" else body
    request = otlp.ExportProfilesServiceRequest.FromString(raw)
    known = request.ByteSize()
    request.DiscardUnknownFields()
    require(request.ByteSize() == known, 400, "unknown fields")
    dictionary, (resource,) = request.dictionary, request.resource_profiles
    check_dictionary(dictionary)
    (profile,) = resource.scope_profiles[0].profiles
    check_limits(len(raw), len(profile.samples), profile.time_unix_nano)
    strings = dictionary.string_table
    require(strings[profile.sample_type.type_strindex] == "samples", 400, "not counts")
    require(len(profile.profile_id) == 16, 400, "no id")
    names = [
        strings[dictionary.function_table[each.lines[0].function_index].name_strindex]
        for each in dictionary.location_table[1:]
    ]
    stacks = collections.Counter()
    for sample in profile.samples:
        frames = dictionary.stack_table[sample.stack_index].location_indices[::-1]
        stacks[";".join(names[each - 1] for each in frames)] += sum(sample.values)
    labels = {each.key: each.value.string_value for each in resource.resource.attributes}
    return labels, profile.time_unix_nano, profile.period, stacks


DECODERS = {"/push.v1.PusherService/Push": decode_push, "/v1development/profiles": decode_otlp}


def explain(decoder, status, cause):
    if decoder is decode_push:
        return json.dumps({"code": "unknown", "message": cause}).encode()
    partial = otlp.ExportProfilesPartialSuccess(rejected_profiles=1, error_message=cause)
    # A Status has its message in the same field.
    whole = otlp.ExportProfilesServiceResponse(partial_success=partial)
    return (whole if status == 200 else partial).SerializeToString()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        facts = {"path": self.path, "headers": dict(self.headers), "at": time.monotonic()}
        decoder = DECODERS.get(self.path.removeprefix("/prefix"))
        status, headers, answer = 200, {}, b""
        try:
            require(decoder, 404, "no such path")
            if answers and (scripted := answers.popleft()):
                status, headers = scripted
                raise Refusal(status, "as scripted \x1b[0m")
            require(len(body) <= settings.get("body_limit", 64 << 20), 413, "too large")
            facts.update(zip(["labels", "time", "period", "stacks"], decoder(self.headers, body)))
        except Refusal as refusal:
            status, answer = refusal.args[0], explain(decoder, *refusal.args)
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
