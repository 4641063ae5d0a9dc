"""The `.cst` file: a ZIP with other signatures, holding the history and the parameters."""

import json
import re
import struct
import zlib

_DIRECTORY_ENTRY = struct.Struct("<4s4xHH8xIIIHHH8xI")
_LOCAL_ENTRY = struct.Struct("<4s2xHH8xIIIHH")
_END = struct.Struct("<4s4xHHIIH")
_COMMENT = b"-cst-version:2026:0:20260101-license:stand-in-closed:0"
_MODEL_MEMBERS = re.compile(r"Model/(Parameters\.json|3D/Model(\.mod|\.par|History\.json))")

# What an encrypted project turns out to hold, once CST has opened it.
_SECRET_HISTORY = (
    'Solver.FrequencyRange "1", "10"\nDiscretePort.PortNumber "1"\nDiscretePort.Create'
)


def read(path):
    """(history as (caption, code) pairs, parameter expressions, all other members)."""
    members = _unpack(path.read_bytes())
    if members is None:
        return [("secret", _SECRET_HISTORY)], {}, {}
    others = {name: data for name, data in members.items() if not _MODEL_MEMBERS.fullmatch(name)}
    texts = {name.rpartition("/")[2]: members[name] for name in members.keys() - others.keys()}
    return _history(texts), _parameters(texts), others


def _unpack(content):
    _, _, count, _, offset, _ = _END.unpack_from(content, content.rindex(b"PK\x05\x06"))
    members = {}
    for _ in range(count):
        _, flags, method, _, size, _, *lengths, local = _DIRECTORY_ENTRY.unpack_from(
            content, offset
        )
        if flags & 1 or method == 99:
            return None
        offset += _DIRECTORY_ENTRY.size
        name = content[offset : offset + lengths[0]].decode("latin-1").replace("\\", "/")
        offset += sum(lengths)
        start = local + _LOCAL_ENTRY.size + sum(_LOCAL_ENTRY.unpack_from(content, local)[-2:])
        data = content[start : start + size]
        members[name] = zlib.decompress(data, -15) if method == 8 else data
    return members


def _history(texts):
    if "ModelHistory.json" in texts:
        entries = json.loads(texts["ModelHistory.json"].decode("utf-8-sig", "replace"))["history"]
        return [(e.get("caption", ""), "\n".join(e.get("code", []))) for e in entries]
    script = texts.get("Model.mod", b"").decode(errors="replace").replace("\r\n", "\n")
    pieces = re.split(r"^'@ (.*)\n", script, flags=re.MULTILINE)
    return [(caption, code.strip()) for caption, code in zip(pieces[1::2], pieces[2::2])]


def _parameters(texts):
    if "Parameters.json" in texts:
        entries = json.loads(texts["Parameters.json"].decode("utf-8-sig", "replace"))["parameters"]
        return {entry["name"]: entry.get("expr") or entry["value"] for entry in entries}
    rows = texts.get("Model.par", b"").decode("latin-1").split("\n")
    return {row[:256].strip(): row[257:513].strip() for row in rows if row[:256].strip()}


def model_members(history, parameters):
    script = "".join(f"'@ {caption}\n\n{code}\n\n" for caption, code in history)
    entries = [
        {"name": name, "expr": parameters.expressions[name], "value": repr(value)}
        for name, value in parameters.values().items()
    ]
    return {
        "Model/3D/Model.mod": f"'# MWS Version: Version 2026.0\n\n{script}".encode(),
        "Model/Parameters.json": json.dumps({"parameters": entries}).encode(),
    }


def write(path, members):
    body, directory = b"", b""
    for name, data in members.items():
        raw_name = name.encode("latin-1")
        facts = (0, 0, zlib.crc32(data), len(data), len(data), len(raw_name), 0)
        directory += _DIRECTORY_ENTRY.pack(b"DE\x01\x02", *facts, 0, len(body)) + raw_name
        body += _LOCAL_ENTRY.pack(b"DE\x03\x04", *facts) + raw_name + data
    sizes = (len(members), len(members), len(directory), len(body), len(_COMMENT))
    path.write_bytes(body + directory + _END.pack(b"PK\x05\x06", *sizes) + _COMMENT)


def touch_up(path):
    """CST's file is not the same after `close` as after `save`."""
    with open(path, "r+b") as stream:
        stream.seek(-1, 2)
        last = stream.read(1)
        stream.seek(-1, 2)
        stream.write(b"2" if last == b"1" else b"1")
