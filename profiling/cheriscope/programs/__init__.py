"""The programs that can be measured. Each implements `building.program.Program`."""

from cheriscope.building.program import Program
from cheriscope.model.project import Project
from cheriscope.model.source import Source, SourceRequest


def find_program(project: Project | None) -> Program:
    """The project's program, or MicroPython."""
    if project:
        from cheriscope.programs.c.program import CProgram

        return CProgram(project)
    from cheriscope.programs.micropython.program import MicroPython

    return MicroPython()


def prepared(request: SourceRequest, project: Project | None = None) -> Source | None:
    """The source that was asked for, or None if that is the program's own."""
    return None if request == SourceRequest() else find_program(project).prepare_source(request)
