"""The programs that can be measured. Each implements `building.program.Program`."""

from cheriscope.building.program import Program
from cheriscope.model.configuration import Configuration
from cheriscope.model.source import Source, SourceRequest


def find_program(name: str = Configuration.program) -> Program:
    from cheriscope.programs.micropython.program import MicroPython

    programs: dict[str, Program] = {MicroPython.name: MicroPython()}
    return programs[name]


def prepared(request: SourceRequest) -> Source | None:
    """The source that was asked for, or None if that is the program as we ship it."""
    return None if request == SourceRequest() else find_program().prepare_source(request)
