"""Compiles and runs small C programs."""

import functools
import subprocess

from support.commands import cheriscope

SIGPROT = 34


@functools.cache
def purecap_cc():
    """`cheriscope cc` only hands over to this, so most tests spare themselves Python's start-up."""
    return cheriscope("cc", "--path").stdout.strip()


def execute(*command, timeout=300, **options):
    words = [str(word) for word in command]
    return subprocess.run(
        words, capture_output=True, text=True, timeout=timeout, check=False, **options
    )


def source_file(folder, text, name="program.c"):
    (folder / name).write_text(text)
    return folder / name


def build(folder, source, *flags, compiler=None):
    """The executable made from a file, or from the text of one."""
    path = source_file(folder, source) if isinstance(source, str) else source
    program = folder / "program"
    result = execute(compiler or purecap_cc(), *flags, path, "-o", program)
    assert (result.returncode, result.stderr) == (0, "")
    return program


def output_of(folder, source, *flags):
    result = execute(build(folder, source, *flags))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def with_libraries(folder, main, libraries, *flags, link=(), archiving="rcs", compiler=None):
    """The executable made from the text `main`, and a static library for each named text."""
    compiler, archives = compiler or purecap_cc(), []
    for name, text in libraries.items():
        source, made = source_file(folder, text, f"lib{name}.c"), folder / f"lib{name}.o"
        result = execute(compiler, *flags, "-w", "-c", source, "-o", made)
        assert result.returncode == 0, result.stderr
        archives.append(made.with_suffix(".a"))
        archives[-1].unlink(missing_ok=True)
        execute("llvm-ar-19", archiving, archives[-1], made)
    source, program = source_file(folder, main), folder / "program"
    result = execute(compiler, *flags, *link, "-w", source, *archives, "-o", program)
    assert result.returncode == 0, result.stderr
    return program
