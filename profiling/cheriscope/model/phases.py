"""The phases of a process, which the interpreter separates with marks."""

from cheriscope.model.measurement import KERNEL

START_UP, COMPILATION, OUTSIDE_KERNEL = "start-up", "compilation", "rest"


def phase_names(parts: int) -> list[str]:
    """The phase of each of the parts into which the marks divide a process.

    The interpreter marks the start of compilation, and both ends of execution. Marks in between
    are the script's own: each pair brackets a measured region. Without pairs, all is measured.
    """
    if parts == 1:
        return [KERNEL]  # A C program makes no marks.
    executing = max(parts - 3, 0)
    if executing % 2 == 1 and executing > 1:
        execution = [KERNEL if index % 2 else OUTSIDE_KERNEL for index in range(executing)]
    else:
        execution = [KERNEL] * executing
    return [START_UP, COMPILATION, *execution, OUTSIDE_KERNEL][:parts]
