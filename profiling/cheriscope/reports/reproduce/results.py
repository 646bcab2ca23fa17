"""What `reproduce` measured, loaded for the sections of its page."""

from dataclasses import dataclass, field

from cheriscope.analysis.bench_samples import BUSY_WARNING
from cheriscope.analysis.comparison import Comparison, noise_warnings
from cheriscope.model import study
from cheriscope.model.experiment import Configuration
from cheriscope.model.metrics import METRICS, Metric
from cheriscope.model.profile import HOST_MODEL
from cheriscope.model.profile_run import ProfileRun
from cheriscope.programs.micropython.catalogue import groups
from cheriscope.reports.comparison import Report


@dataclass(frozen=True)
class Results:
    label: str
    size: str
    reports: dict[str, Report]
    """By part. One that was not run is missing, here and in `profiles`."""
    profiles: dict[study.Profiled, ProfileRun]
    charts: dict[str, str | bytes] = field(default_factory=dict)
    """The files of the charts drawn so far, by name."""

    @property
    def on_host(self) -> bool:
        return self.label == HOST_MODEL

    @property
    def has_whole_suite(self) -> bool:
        """Whether our geometric mean can stand beside the paper's."""
        return set(self.main(study.PURECAP["ported"]).benchmarks) == set(groups()["paper"])

    @property
    def time(self) -> Metric:
        """What stands for the paper's time. A host does other work, which CPU time leaves out."""
        return METRICS["cpu_time" if self.on_host else "time"]

    @property
    def warnings(self) -> list[str]:
        """Those of the main part, without the ones about a clock that the page does not show."""
        comparisons = self.reports[study.STAGES_PART].comparisons
        own = dict.fromkeys(warning for each in comparisons for warning in each.warnings)
        if self.on_host:
            own.pop(BUSY_WARNING, None)
        return [*own, *noise_warnings(comparisons, {"time", "cpu_time"} - {self.time.name})]

    def find(self, part: str, candidate: Configuration) -> Comparison | None:
        comparisons = self.reports[part].comparisons if part in self.reports else []
        return next((c for c in comparisons if c.candidate.name == candidate.name), None)

    def main(self, candidate: Configuration) -> Comparison:
        """One of the main part's comparisons."""
        comparisons = self.reports[study.STAGES_PART].comparisons
        return {each.candidate.name: each for each in comparisons}[candidate.name]
