"""`--patch-codegen`: measure a board's interpreter with its wasteful code patched out."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from cheriscope.building.cache import cache_key, cached, digest_files
from cheriscope.building.program import Build
from cheriscope.messages import note
from cheriscope.model.configuration import PATCH_CODEGEN
from cheriscope.model.modes import BASELINE_MODE


def patched_if_asked(build: Build) -> Build:
    """A patched copy, if the configuration asks for one. Hybrid is the baseline, and stays.

    The key follows the patched bytes, so a run is never resumed with another patcher's output.
    """
    if not build.configuration.patch_codegen or build.mode == BASELINE_MODE:
        return build
    from cheriscope.codegen.findings import total
    from cheriscope.codegen.patching import patch_file

    with tempfile.TemporaryDirectory(prefix="cheriscope-") as scratch:
        draft = Path(scratch, build.path.name)
        totals = total(patch_file(build.path, draft).findings)
        for library in build.libraries:
            shutil.copy(library, scratch)
        key = cache_key(build.key, PATCH_CODEGEN, digest_files(draft.parent))

        def store(folder: Path) -> None:
            shutil.copytree(scratch, folder, dirs_exist_ok=True)

        path = cached(f"codegen-{key}", store) / draft.name
    note(
        f"Patched {build.configuration.in_words}: {totals.rewritten} of"
        f" {totals.sites} sites rewritten, {totals.removed} instructions removed,"
        f" {totals.nops} left as NOPs"
    )
    return replace(build, path=path, key=key, flags=(*build.flags, PATCH_CODEGEN))
