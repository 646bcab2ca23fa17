"""The programs that can be measured. Each implements `building.program.Program`."""

from cheriscope.building.program import Program
from cheriscope.model.configuration import Configuration


def program_of(configuration: Configuration) -> Program:
    from cheriscope.programs.micropython.program import MicroPython

    programs: dict[str, Program] = {MicroPython.name: MicroPython()}
    return programs[configuration.program]
