# SPDX-License-Identifier: BSD-3-Clause
"""The manual's commands work, and print what it shows. Its links lead somewhere."""

import re

import pytest

import manual
from harness import TOP
from lab import open_lab

PAGES = [page for page in manual.PAGES
         if manual.steps_to_take(page) and page not in manual.PAGES_FOR_LINUX]


@pytest.mark.slow
@pytest.mark.base_release
@pytest.mark.parametrize("page", PAGES)
def test_page(hugepages, tmp_path, page):
    has_peer = any(step.prompt == "peer$" for step in manual.steps_to_take(page))
    with open_lab(tmp_path, "--wire", "kernel" if has_peer else "loop") as lab:
        peer = lab.add_host(0, "10.0.0.2/24") if has_peer else None
        manual.Reader(lab, tmp_path, peer).follow(page)


def test_each_exception_is_needed():
    commands = [step.command for page in manual.PAGES for step in manual.steps_of(page)]
    for pattern, file in manual.RUN_ELSEWHERE.items():
        assert (TOP / "app/test" / file).exists(), file
        assert any(re.search(pattern, command) for command in commands), pattern


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    for page in manual.PAGES.values():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors_of(target), (page.name, file, anchor)


def test_the_readme_leads_to_every_page():
    listed = re.findall(r"\(doc/([\w-]+\.md)\)", (TOP / "README.md").read_text())
    assert {"README.md", *listed} == set(manual.PAGES)
