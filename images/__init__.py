"""Toolchains: the compilers that build an implementation."""
