"""A section whose charts are drawn only if they are wanted, since drawing is slow."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cheriscope.render import charts
from cheriscope.render.sections import Picture, Section


@dataclass(frozen=True)
class Topic:
    section: Section
    figures: Mapping[str, charts.AnyChart] = field(default_factory=dict)
    """By the stem of each one's files."""

    def illustrated(self, files: dict[str, str | bytes]) -> Section:
        """The section with the charts after its first block. They are added to `files` too."""
        pictures = [picture(chart, stem, files) for stem, chart in self.figures.items()]
        blocks = self.section.blocks
        return replace(self.section, blocks=[*blocks[:1], *pictures, *blocks[1:]])


def picture(chart: charts.AnyChart, stem: str, files: dict[str, str | bytes]) -> Picture:
    """Draw the chart for a page, and add its SVG and PDF to `files`."""
    return picture_of(charts.draw(chart), chart.title, stem, files)


def picture_of(
    drawn: Mapping[str, bytes], title: str, stem: str, files: dict[str, str | bytes]
) -> Picture:
    """The same for a chart that is drawn already. `drawn` is by suffix."""
    files |= {f"{stem}.{suffix}": content for suffix, content in drawn.items()}
    return Picture(f"{stem}.svg", charts.embeddable(drawn["svg"]), f"{title}.")
