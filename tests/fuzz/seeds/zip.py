import io
import zipfile
from collections.abc import Iterable


def archive(start: bytes, compression: int, is_64: bool) -> bytes:
    file = io.BytesIO()
    file.write(start)
    with zipfile.ZipFile(file, "w", compression) as written:
        written.comment = b"a comment"
        for name in ("__main__.py", "package/module.py"):
            member = zipfile.ZipInfo(name)
            member.compress_type = compression
            with written.open(member, "w", force_zip64=is_64) as content:
                content.write(b"def f():\n    pass\n" * 5)
    return file.getvalue()


def make() -> Iterable[bytes]:
    yield archive(b"", zipfile.ZIP_STORED, False)
    yield archive(b"#!/usr/bin/python3\n", zipfile.ZIP_DEFLATED, False)
    yield archive(b"", zipfile.ZIP_DEFLATED, True)
