"""`--patch-codegen`: measure a board's interpreter with its wasteful code patched out."""

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cheriscope.building.cache import cache_key, cached, digest_files
from cheriscope.codegen import PATCH_CODEGEN
from cheriscope.errors import InputError
from cheriscope.messages import note
from cheriscope.programs.micropython.interpreter import Build
from cheriscope.symbols.elf import HYBRID
from cheriscope.targets import HOST


def check_patching(target: str, modes: Iterable[str]) -> None:
    """Before anything is built. `target` is as given to `--target`."""
    if target == HOST:
        raise InputError(f"{PATCH_CODEGEN} needs a board: the host model runs x86-64 code, not C64")
    if set(modes) <= {HYBRID}:
        raise InputError(f"{PATCH_CODEGEN} has nothing to do: {HYBRID} code is never patched")


def patched_build(build: Build) -> Build:
    """A hybrid build is the baseline, and stays as it is.

    The key follows the patched bytes, so a run is never resumed with another patcher's output.
    """
    if build.mode.name == HYBRID:
        return build
    from cheriscope.codegen.findings import total
    from cheriscope.codegen.patching import patch_file

    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        draft = Path(scratch, build.path.name)
        totals = total(patch_file(build.path, draft).findings)
        key = cache_key(build.key, PATCH_CODEGEN, digest_files(draft.parent, [draft]))

        def store(folder: Path) -> None:
            shutil.copy(draft, folder)

        path = cached(f"codegen-{key}", store) / draft.name
    note(
        f"Patched {build.mode.name} at {build.stage.name}: {totals.rewritten} of {totals.sites}"
        f" sites rewritten, {totals.removed} instructions removed, {totals.nops} left as NOPs"
    )
    return replace(build, path=path, key=key, flags=(*build.flags, PATCH_CODEGEN))
