# ruff: noqa: F821 (MicroPython's manifest tool defines `include`)
include("$(MPY_DIR)/extmod/asyncio")
