"""Counting kernel launches and host waits in the text of a compiled XLA program."""

import re
from typing import NamedTuple

_INSTRUCTION = re.compile(r"^\s+(?:ROOT )?\S+ = .*?\s([a-z][\w-]*)\(")
_LAUNCHES = ("fusion", "custom-call", "sort", "copy", "copy-start")


class Counts(NamedTuple):
    launches: int = 0
    """Fusions, library calls, sorts and copies."""
    waits: int = 0
    """Branches, callbacks and loops of unknown length: the host must hear from the card."""
    open_loops: int = 0
    """Those loops. One pass of each is counted, and every further pass is one more wait."""

    def plus(self, other, times=1):
        return Counts(*(a + times * b for a, b in zip(self, other, strict=True)))


def count(text):
    """What one call of the program does. A branch counts as its costliest side."""
    bodies, entry = {}, None
    for line in text.splitlines():
        if header := re.match(r"(ENTRY )?%?([\w.-]+) \(.*\{$", line):
            lines = bodies[header[2]] = []
            entry = header[2] if header[1] else entry
        elif instruction := _INSTRUCTION.match(line):
            lines.append((instruction[1], line))

    def computation(name):
        total = Counts()
        for opcode, line in bodies[name]:
            total = total.plus(one(opcode, line))
        return total

    def called(line, *attributes):
        lists = re.findall(rf"\b(?:{'|'.join(attributes)})=(\{{[^}}]*\}}|[%\w.-]+)", line)
        return [computation(name) for name in re.findall(r"[\w.-]+", " ".join(lists))]

    def one(opcode, line):
        if opcode == "while":
            (body,), (condition,) = called(line, "body"), called(line, "condition")
            if trips := re.search(r'"known_trip_count":\{"n":"(\d+)"', line):
                return Counts().plus(body, int(trips[1]))  # The condition is never run.
            return Counts(0, 1, 1).plus(body).plus(condition)
        if opcode == "conditional":
            sides = called(line, "branch_computations", "true_computation", "false_computation")
            return Counts(0, 1).plus(max(sides))
        if opcode in ("call", "async-start"):
            return called(line, "to_apply", "calls")[0]
        if opcode == "custom-call" and re.search(r'custom_call_target="\w*callback', line):
            return Counts(0, 1)
        return Counts(int(opcode in _LAUNCHES or opcode == "fusion-start"))

    return computation(entry)
