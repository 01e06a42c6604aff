"""An MPAI-CAE example whose stand-in's outputs can be spoilt and judged again."""

import json
import shutil
from contextlib import contextmanager

import numpy as np

from ctrun.runner.api import run_cae
from ctrun.runner.suites.cae.dataset import read_manifest
from ctrun.runner.suites.cae.examples.writer import write_example
from ctrun.runner.suites.cae.stand_ins import kit


class Example:
    def __init__(self, test, folder, records=2):
        self.folder = folder
        self.manifest = write_example(test, folder, records)

    def run(self, out="run", **options):
        config = self.folder / "ctrun.toml"
        return run_cae(self.manifest, config=config, out=self.folder / out, **options).targets[0]

    def passes(self, verdict="pass"):
        target = self.run(strict=True)
        assert (target.verdict, {case.verdict for case in target.cases}) == (verdict, {"pass"})
        return target

    def spoilt(self, spoil, only=None, **options):
        """`spoil` gets each record's folder of outputs."""
        copy = self.folder / "spoilt"
        shutil.rmtree(copy, ignore_errors=True)
        for source in (self.folder / "run/outputs/local").glob(only or "r?"):
            spoil(shutil.copytree(source, copy / source.name))
        return self.run("again", outputs=copy, globs=[only] if only else [], **options)

    def fails(self, check, spoil, cause="", only=None, alone=False, **options):
        target = self.spoilt(spoil, only, **options)
        checks = [c for each in (*target.cases, *target.tests) for c in each.checks or []]
        broken = [each for each in checks if not each.holds]
        assert target.verdict == "fail", target.statement
        assert any(c.name == check and cause in c.detail for c in broken), broken
        assert not alone or {each.name for each in broken} == {check}

    def still_passes(self, spoil, only=None):
        target = self.spoilt(spoil, only)
        assert target.verdict == "pass", [case.reason for case in target.cases]
        return target

    def warns(self, check, spoil, cause, only):
        """The clause passes these outputs, and --strict does not."""
        assert read_manifest(self.manifest)[1].checks_plausibility
        assert cause in self.still_passes(spoil, only).cases[0].warnings[0]
        self.fails(check, spoil, cause, only, strict=True)

    def given(self, out, name, side="inputs"):
        return self.folder / "dataset" / out.name / side / name

    def edit(self, old, new):
        assert old in self.manifest.read_text()
        self.manifest.write_text(self.manifest.read_text().replace(old, new))


@contextmanager
def document(path):
    content = json.loads(path.read_text())
    yield content
    path.write_text(json.dumps(content))


def in_json(name, change):
    def spoil(out):
        with document(out / name) as content:
            change(content)

    return spoil


def in_array(name, change):
    return lambda out: np.save(out / name, change(np.load(out / name)))


def in_audio(pattern, change, bits=32):
    def spoil(out):
        for path in out.glob(pattern):
            samples, rate = kit.read_wav(path)
            kit.write_wav(path, change(samples), rate, bits)

    return spoil


def in_bytes(pattern, change):
    def spoil(out):
        for path in out.glob(pattern):
            path.write_bytes(change(path.read_bytes()))

    return spoil


def noise_like(signal, level=0.05):
    return np.random.RandomState(0).normal(0, level, signal.shape)
