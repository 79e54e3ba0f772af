"""The manual's examples, links and references, and what `cmake --install` gives."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import taskscape

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def files(tasks):
    for name, (x, y) in tasks.items():
        np.savez(name, x=x, y=y)
    taskscape.compare(tasks).save("result.h5")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run(page, files, monkeypatch):
    monkeypatch.setattr(taskscape.Result, "show", lambda self: None)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_command_line_examples_run(page, files):
    subprocess.run(["bash", "-e", "-c", "\n".join(blocks(page, "sh"))], check=True)


@pytest.fixture
def manual_page():
    return subprocess.check_output(["taskscape-cli", "--manual"], text=True).replace("\\-", "-").replace("\\&", "")


def read_prose(page):
    """The page without its fenced code blocks."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def list_links(page):
    return re.findall(r"\]\((?!https?://)([^)\s]+)\)", read_prose(page))


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_option_that_the_manual_names_exists(root, manual_page):
    known = set(re.findall(r"--[a-z][a-z-]*", manual_page))
    for page in [*PAGES, root / "README.md"]:
        commands = re.findall(r"taskscape-cli [^`\n]*|(?<=`)--[^`\n]*", page.read_text())
        named = set(re.findall(r"(?<!\S)--[a-z][a-z-]*", "\n".join(commands)))
        # These belong to Docker, the compiler and the benchmark scripts.
        assert named - {"--cpus", "--sysroot", "--data"} <= known, page.name


def test_every_command_and_option_is_in_the_command_reference(root, manual_page):
    reference = (root / "docs/command-reference.md").read_text()
    commands = re.findall(r"^\\fB([a-z]+(?: [a-z]+)?)\b", manual_page, re.MULTILINE)
    options = re.findall(r"^\\fB(--[a-z-]+)", manual_page, re.MULTILINE)
    assert {"compare", "library refit"} <= set(commands) and "--samples" in options
    assert [command for command in commands if f"\n### {command}\n" not in reference] == []
    assert [option for option in options if not re.search(rf"\n\| `(-h,)?{option}[` ]", reference)] == []


def test_every_public_name_is_in_the_python_reference(root):
    headings = re.findall(r"^### (?:taskscape\.)?(\w+)$", (root / "docs/python-reference.md").read_text(), re.MULTILINE)
    # The extension defines InputError, so the introduction describes it.
    assert set(taskscape.__all__) - set(headings) == {"InputError"}


def test_every_relative_link_and_anchor_resolves(root):
    broken = []
    for page in [*PAGES, *root.glob("*.md")]:
        for link in list_links(page):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_index_and_the_readme_link_to_every_page(root):
    names = {page.name for page in PAGES}
    assert names - set(list_links(root / "docs/index.md")) == {"index.md"}
    assert names <= {link.removeprefix("docs/") for link in list_links(root / "README.md")}


def test_an_installed_copy_runs_completes_and_is_found_by_cmake(root, tmp_path, files):
    prefix = tmp_path / "prefix"
    for component in ("runtime", "dev"):
        subprocess.run(["cmake", "--install", root / "build", "--prefix", prefix, "--component", component], check=True)
    subprocess.run([prefix / "bin/taskscape-cli", "show", "result.h5"], check=True)

    def completions(line):
        words = [*line.split(" ")]
        script = f"""source {shlex.quote(str(prefix))}/share/bash-completion/completions/taskscape-cli
            COMP_WORDS=(x {shlex.join(words)}); COMP_CWORD={len(words)}
            _taskscape_cli x {shlex.join([words[-1], ["x", *words][-2]])}; echo "${{COMPREPLY[*]}}" """
        return subprocess.check_output(["bash", "-c", script], text=True).split()

    assert completions("tra") == ["transfer"]
    assert completions("library re") == ["remove", "refit"]
    assert completions("transfer a.npz --bu") == ["--budget"]
    assert completions("transfer --budget ") == ["quick", "short", "paper"]
    assert completions("compare ") == []

    example = ["cmake", "-S", root / "examples/find-package", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run([*example, f"-DCMAKE_BUILD_RPATH={prefix}/lib/taskscape/runtime"], check=True)
    subprocess.run(["cmake", "--build", "example"], check=True)
    printed = subprocess.check_output(["example/nearest", "c.npz", "a.npz", "b.npz"], text=True)
    assert printed.split()[::2] == ["b.npz", "a.npz"]
