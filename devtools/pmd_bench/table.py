# SPDX-License-Identifier: BSD-3-Clause
"""Tables of figures with their verdicts, for a terminal or for Markdown."""

from dataclasses import dataclass, field

ABSENT = "-"


def number(value: float | None, decimals: int = 1) -> str:
    return ABSENT if value is None else f"{value:,.{decimals}f}"


@dataclass
class Table:
    name: str  # of its marker in the document
    title: str
    headings: list[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    met: int = 0
    not_met: int = 0

    def judge(self, value: float | None, limit: float | None) -> str:
        """The cell that states a limit, and whether the value is within it."""
        if value is None or limit is None:
            return ABSENT
        self.met += value <= limit
        self.not_met += value > limit
        return f"{limit:,g} {'met' if value <= limit else 'NOT MET'}"

    def add_failure(self, subject: str, reason: str) -> None:
        self.not_met += 1
        self.notes.append(f"{subject}: NOT MET, as it could not be measured: {reason}")

    def _filled_columns(self) -> list[list[str]]:
        """The headings and rows, without columns that hold nothing."""
        kept = [column for column in zip(self.headings, *self.rows) if set(column[1:]) - {ABSENT}]
        return [list(row) for row in zip(*kept)]

    def text(self) -> str:
        rows = self._filled_columns()
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
                 for row in rows]
        return "\n".join([self.title, *lines, *self.notes, ""])

    def markdown(self) -> str:
        rows = self._filled_columns()
        lines = [f"| {' | '.join(row)} |" for row in rows]
        if rows:
            lines.insert(1, "|---|" + "--:|" * (len(rows[0]) - 1))
        return "\n".join([*lines, *([""] if self.notes else []),
                          *(f"- {note}" for note in self.notes)])
