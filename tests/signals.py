"""Seeded content for files. It ships with the contract tests."""

from ctrun.targets.contract.signals import g192, nudged, speech_like

__all__ = ["g192", "nudged", "speech_like"]
