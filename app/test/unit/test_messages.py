# SPDX-License-Identifier: BSD-3-Clause
"""doc/errors.md against the driver's source."""

import re

from harness import TOP

LITERALS = r'((?:"(?:[^"\\]|\\.)*"\s*|PRI\w+\s*)+)'
CALL = re.compile(rf'(?:PINION_LOG\(\s*\w+,[^,]+,|fprintf\(\s*stderr,)\s*{LITERALS}')


def messages():
    for source in TOP.glob("drivers/**/*.[ch]"):
        for literals in CALL.findall(source.read_text()):
            text = "".join(part or "u" for part in re.findall(r'"((?:[^"\\]|\\.)*)"|PRI', literals))
            yield re.sub(r"%[#\d]*z?[a-z]", "*", text).removeprefix("net_pinion: ")


def documented():
    rows = re.findall(r"^\| (`.*?) \|", (TOP / "doc/errors.md").read_text(), re.MULTILINE)
    return [start for row in rows for start in re.findall("`(.*?)`", row)]


def test_every_message_can_be_looked_up():
    found = set(messages())
    assert len(found) > 50
    assert [text for text in found if not text.startswith(tuple(documented()))] == []


def test_every_entry_is_a_message():
    found = set(messages())
    assert [start for start in documented()
            if not any(text.startswith(start) for text in found)] == []
