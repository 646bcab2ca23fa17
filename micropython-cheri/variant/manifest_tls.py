# ruff: noqa: F821 (MicroPython's manifest tool defines these)
include("manifest.py")
module("ssl.py", base_path="frozen")
