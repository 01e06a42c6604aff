"""Writing suite files and their audio, for tests."""

import io
import json

import numpy as np
import soundfile

from ctrun.runner.suites.file.suite import FileSuite

CASE = {"id": "a", "command": "codec in.bit out", "inputs": ["in.bit"], "expect": {"out": "a.ref"}}


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(k)} = {toml(v)}" for k, v in value.items() if v is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def write_suite(folder, *cases, files=None, **keys):
    """Each case is `CASE` with some keys changed. None removes a key."""
    for name, content in {"in.bit": b"bits", "a.ref": b"expected", **(files or {})}.items():
        (path := folder / "vectors" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    keys = {"name": "Toy", "vectors": "vectors", "programs": {"codec": "codec.sh"}, **keys}
    keys.setdefault("cases", [CASE | case for case in cases])
    lines = (f"{key} = {toml(value)}\n" for key, value in keys.items() if value is not None)
    (folder / "suite.toml").write_text("".join(lines))
    return folder / "suite.toml"


def vectors_of(path):
    """Load each case of a suite file. Returns them by id."""
    suite = FileSuite(path)
    with suite.open_vectors(suite.vectors_path(None), None) as vectors:
        return {case.id: vectors.load(case) for case in vectors.cases}


def tones(length=4800, channels=1):
    """Each channel has other tones. Full scale is 1."""
    time = np.arange(length)[:, None] * (1 + np.arange(channels) / 3)
    return np.rint(6000 * np.sin(0.13 * time) + 3000 * np.sin(0.0171 * time)) / 2**15


def wav(signal, rate=48000, subtype="PCM_16", container="WAV"):
    """libsndfile writes it, so that ctrun's reader is tested against another's files."""
    samples = signal if subtype == "FLOAT" else np.rint(signal * 2**31).astype(np.int32)
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=container)
    return file.getvalue()


def raw(signal, subtype="PCM_16"):
    return wav(signal, subtype=subtype, container="RAW")
