"""Readers of MPAI-CAE's file formats. They trust no file, because an AIM may have written it."""
