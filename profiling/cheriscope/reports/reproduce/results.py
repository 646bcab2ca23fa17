"""What `reproduce` measured, loaded for the sections of its page."""

from dataclasses import dataclass

from cheriscope.analysis.bench_samples import BUSY_WARNING
from cheriscope.analysis.comparison import Comparison, noise_warnings
from cheriscope.model import study
from cheriscope.model.capability_counts import MorelloEstimate
from cheriscope.model.configuration import Configuration
from cheriscope.model.metrics import METRICS, Metric
from cheriscope.model.platform import Platform
from cheriscope.model.profile_run import ProfileRun
from cheriscope.programs.micropython.catalogue import groups


@dataclass(frozen=True)
class Results:
    platform: Platform
    size: str
    comparisons: dict[str, list[Comparison]]
    """By part. One that was not run is missing, here and in `profiles`."""
    profiles: dict[study.Profiled, ProfileRun]
    estimates: dict[str, dict[str, MorelloEstimate]]
    """The main part's, by configuration and benchmark."""

    @property
    def label(self) -> str:
        return self.platform.label

    @property
    def has_whole_suite(self) -> bool:
        """Whether our geometric mean can stand beside the paper's."""
        return set(self.main(study.PURECAP["ported"]).benchmarks) == set(groups()["paper"])

    @property
    def time(self) -> Metric:
        """What stands for the paper's time. A host does other work, which CPU time leaves out."""
        return METRICS["time" if self.platform.hardware else "cpu_time"]

    @property
    def warnings(self) -> list[str]:
        """The main part's warnings, apart from those about a clock that the page does not show."""
        comparisons = self.comparisons[study.STAGES_PART]
        own = dict.fromkeys(warning for each in comparisons for warning in each.warnings)
        if not self.platform.hardware:
            own.pop(BUSY_WARNING, None)
        return [*own, *noise_warnings(comparisons, {"time", "cpu_time"} - {self.time.name})]

    def find(self, part: str, candidate: Configuration) -> Comparison | None:
        comparisons = self.comparisons.get(part, [])
        return next((c for c in comparisons if c.candidate.name == candidate.name), None)

    def main(self, candidate: Configuration) -> Comparison:
        """One of the main part's comparisons."""
        return {c.candidate.name: c for c in self.comparisons[study.STAGES_PART]}[candidate.name]
