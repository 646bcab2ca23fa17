"""The public API of profiles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cheriscope.analysis.statistics import Floats
from cheriscope.api.common import PathLike
from cheriscope.runs.profiles import read_profile_run


@dataclass(frozen=True)
class Stacks:
    """One mode's profile: `costs[i]` is the self cost of `stacks[i]`."""

    stacks: NDArray[np.object_]
    """Strings of frames from the root to the leaf, joined by semicolons."""
    costs: Floats
    event: str | None
    label: str


def load_profile(folder: PathLike) -> dict[str, Stacks]:
    """Read what `cheriscope profile` left in `folder`, by mode."""
    run = read_profile_run(Path(folder))
    profiles = {mode.name: mode.recording.profile for mode in run.modes}
    return {
        name: Stacks(
            np.array(list(profile.stacks), dtype=object),
            np.array(list(profile.stacks.values()), dtype=np.float64),
            profile.event,
            run.manifest.label,
        )
        for name, profile in profiles.items()
    }
