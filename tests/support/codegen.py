"""Patches assembled Morello code, and checks that it still does the same."""

import json
from dataclasses import dataclass

from support.commands import cheriscope
from support.morello_assembler import assemble
from support.morello_evaluator import Image, Machine

POINTERS = (19, 20, 21, 29)
"""Registers that hold valid capabilities when a test's function is entered."""


def scan(path, *arguments):
    return json.loads(cheriscope("codegen", path, "--json", *arguments).stdout)


@dataclass
class Patched:
    labels: dict
    report: dict
    before: Image
    after: Image
    output: object

    def sites(self, name):
        return [site for site in self.report["sites"] if site["function"] == name]

    def assert_same_behaviour(self, name, states=40):
        """Returns how each run ended, and how many fewer instructions the patched ones took."""
        endings, saved = [], []
        for seed in range(states):
            old, new = (Machine(i, seed, pointers=POINTERS) for i in (self.before, self.after))
            expected = old.run(self.labels[name])
            assert new.run(self.labels[name]) == expected, (name, seed)
            endings.append(expected[0])
            saved.append(old.retired.total() - new.retired.total())
        return endings, saved


def patch(folder, source, **options):
    binary = assemble(folder / "program", source, **options)
    output = folder / "patched"
    report = scan(binary.path, "--patch", "-o", output)
    return Patched(binary.labels, report, Image(binary.path), Image(output), output)
