"""Formats the manual's reference pages, from the command line's help and the Python package's source.

generate_api.py writes the pages, and checks that they are current.
"""

import ast
import re
import subprocess
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

#: The column at which `taskscape-cli --help` starts each description.
HELP_COLUMN = 34
#: An option that at least this many commands take is described once, not under each command.
MIN_SHARED_COMMAND_COUNT = 3
#: The package's modules that define public names, in the order of the page.
PUBLIC_MODULES = [
    "_generated_functions",
    "_transport",
    "_result",
    "_query_result",
    "_table",
    "_result_types",
    "_encoders",
    "_diagnostics",
]
#: The modules whose classes are only the bases of public ones.
BASE_MODULES = ["_generated_methods", "_library"]
GENERATED_NOTICE = "This page is [generated](architecture.md#generated-files), so do not edit it by hand."

COMMAND_INTRODUCTION = f"""# Command reference

This page lists every command and option of `taskscape-cli`. `taskscape-cli COMMAND --help` prints the same for one
command, and [The command line](command-line.md) explains exit statuses, the cache, threads and MPI.
{GENERATED_NOTICE}

Each command is followed by its own options. Those that many commands take are described once, under
[Shared options](#shared-options). For example, this command uses `--target`, which is listed under `compare`, and the
shared option `--samples`:

    taskscape-cli compare a.npz b.npz --target c.npz --samples 2000

`...` after an option means that it can be given several times."""

PYTHON_INTRODUCTION = f"""# Python reference

This page lists every public function and class of the module `taskscape`. [Python](python.md) introduces them with
examples. {GENERATED_NOTICE}

Each function is followed by its own parameters. The keyword parameters that many functions take are described once,
under [Shared options](#shared-options). For example, this call uses `squared`, which is listed under `otdd`, and the
shared option `samples`:

    taskscape.otdd("a.npz", "b.npz", squared=True, samples=2000)

The type `Task` is [any form of a dataset](python.md#tasks), `FilePath` is a string or a path, and `MethodName` is one
of the [methods](command-reference.md#method-names). Bad input raises `InputError`, which is a `ValueError`."""

VIEW_INTRODUCTION = """## Views

`Result.plot` and [a project's figures](figures.md#view-options) take these views, each with its own options:

    result.plot("agreement", error="relative")"""


@dataclass(frozen=True)
class Entry:
    """An option of a command, or a parameter of a function."""

    name: str
    #: As Markdown: the values that it takes, or its type.
    values: str
    default: str
    help: str
    group: str = ""


def format_code(text: str) -> str:
    return f"`{text}`" if text else ""


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Omits the columns whose cells are all empty. Returns an empty string if there are no rows."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in zip(*columns, strict=True)]
    return (
        "\n".join(f"| {line} |" for line in [lines[0], " | ".join(["---"] * len(columns)), *lines[1:]]) if lines else ""
    )


def format_help(text: str) -> str:
    """Formats quoted values and flags as code, and ends the text with a full stop."""
    text = re.sub(r"(?<!\w)'([\w-]+)'(?!\w)", r"`\1`", " ".join(text.split()))
    text = re.sub(r"(?<= )(--[a-z-]+|GROUP/\*)", r"`\1`", text)
    return text if not text or text.endswith((".", "?")) else f"{text}."


def format_entries(entries: Iterable[Entry], name_title: str, values_title: str) -> str:
    rows = [(f"`{entry.name}`", entry.values, format_code(entry.default), entry.help) for entry in entries]
    return format_table([name_title, values_title, "Default", "Meaning"], rows)


def group_entries(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    return groups


def format_shared_links(accepted: Sequence[Entry], shared: Sequence[Entry]) -> str:
    """Links to the groups of `shared` that have an entry in `accepted`, and names the entries of a partial group."""
    links = []
    for group, members in group_entries(shared).items():
        included = [f"`{entry.name.removesuffix(' ...')}`" for entry in members if entry in accepted]
        excluded = [f"`{entry.name.removesuffix(' ...')}`" for entry in members if entry not in accepted]
        link = f"[{group}](#{group.lower().replace(' ', '-')}-options)"
        if included and excluded:
            link += (
                f" (only {', '.join(included)})"
                if len(included) <= len(excluded)
                else f" (except {', '.join(excluded)})"
            )
        if included:
            links.append(link)
    return f"Shared options: {', '.join(links)}." if links else ""


def format_shared_sections(shared: Sequence[Entry], name_title: str, values_title: str) -> Iterator[str]:
    yield "## Shared options"
    for group, members in group_entries(shared).items():
        yield from (f"### {group} options", format_entries(members, name_title, values_title))


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def format_range(option: dict[str, Any]) -> str:
    """The limits of a numeric option of the core's tables as a sentence; an empty string for any other option."""
    if option["type"] not in ("integer", "number") or option["minimum"] is None:
        return ""
    low, high = (f"{bound:,.12g}" if bound is not None else "" for bound in (option["minimum"], option["maximum"]))
    return f"From {low} to {high}." if high else f"At least {low}."


@dataclass(frozen=True)
class Command:
    name: str
    description: str
    usage: str
    entries: list[Entry]
    footer: str


def parse_option(signature: str, description: str, group: str, options: dict[str, Any]) -> Entry:
    """`options` are those of the core's tables by keyword, which have the ranges that the help omits."""
    name, _, value = re.split(r" (?:Needs|Excludes): |(?<= )REQUIRED", signature)[0].partition(" ")
    constraints = re.findall(r"(Needs|Excludes):((?: --[a-z-]+)+)", signature)
    default = ""
    if match := re.fullmatch(r"(.*) \[([^\[\]]*)\]", description):
        description, default = match.groups()
    sentences = [format_help(description)]
    if group == "Positionals":
        value = ""
    elif option := options.get(name.lstrip("-").replace("-", "_")):
        sentences.append(format_range(option))
        value = value.replace("VALUE", {"integer": "N", "number": "X"}.get(option["type"], "VALUE"))
    for kind, flags in constraints:
        verb = "It needs" if kind == "Needs" else "It cannot be combined with"
        # CLI11 lists the flags by their addresses, which vary between runs.
        sentences.append(f"{verb} {' or '.join(map(format_code, sorted(flags.split())))}.")
    value, ellipsis, _ = value.strip().partition(" ...")
    # CLI11 prints a validator's choices as :{a,b}.
    choices = value.strip(":{}").split(",") if value.startswith(":{") else value.split("|")
    values = ", ".join(map(format_code, choices))
    return Entry(name + ellipsis, values, default, " ".join(filter(None, sentences)), group)


def read_commands(program: Path, tables: dict[str, Any], name: str = "") -> Iterator[Command]:
    """Parses the help of the command `name` and of all commands below it."""
    text = subprocess.check_output([program, *name.split(), "--help"], encoding="utf-8")
    # A long signature has its description on the next line.
    text = re.sub(rf"\n {{{HELP_COLUMN}}}", "\t", text)
    heading, *sections = re.split(r"\n{2,}", text.strip())
    description, usage = heading.split("\nUsage: ")
    options = tables["run"] | tables["queries"].get("predict" if name == "correlate" else name, {}).get("options", {})
    entries: list[Entry] = []
    subcommands: list[str] = []
    footer = ""
    for section in sections:
        title, *lines = section.split("\n")
        if not title.endswith(":") or title == "The methods:":
            footer = section
            continue
        for line in lines:
            signature, help_text = line.split("\t") if "\t" in line else (line[:HELP_COLUMN], line[HELP_COLUMN:])
            if title == "Subcommands:":
                subcommands.append(f"{name} {signature.strip()}".strip())
            elif not (name and "--help" in signature):
                entries.append(parse_option(signature.strip(), help_text, title[:-1], options))
    yield Command(name, format_help(description), usage, entries, footer)
    for subcommand in subcommands:
        yield from read_commands(program, tables, subcommand)


def format_command_reference(program: Path, tables: dict[str, Any]) -> str:
    root, *commands = read_commands(program, tables)
    all_entries = [entry for command in commands for entry in command.entries]
    shared = [
        entry
        for entry in dict.fromkeys(all_entries)
        if entry.group not in ("Positionals", "Options", "Question")
        and all_entries.count(entry) >= MIN_SHARED_COMMAND_COUNT
    ]
    links = [(f"[`{each.name}`](#{each.name.replace(' ', '-')})", each.description) for each in commands]
    blocks = [COMMAND_INTRODUCTION, "## Commands", format_table(["Command", "Purpose"], links)]
    blocks += ["Without a command, the program takes these options.", format_entries(root.entries, "Option", "Value")]
    methods: list[tuple[str, str]] = []
    for command in commands:
        definitions = re.findall(r"^  ([\w-]+): (.*)$", command.footer, re.MULTILINE)
        methods = methods or definitions
        blocks += [
            f"### {command.name}",
            f"    {command.usage}",
            command.description if definitions or not command.footer else command.footer,
            format_entries((entry for entry in command.entries if entry not in shared), "Argument", "Value"),
            format_shared_links(command.entries, shared),
        ]
    blocks += format_shared_sections(shared, "Option", "Value")
    blocks += ["## Method names", "`--method` takes these names, as in `--method otdd,mmd`."]
    blocks.append(format_table(["Name", "Definition"], ((f"`{name}`", text) for name, text in methods)))
    return join_blocks(blocks)


def split_docstring(node: ast.FunctionDef | ast.ClassDef) -> tuple[str, dict[str, str]]:
    """Returns the text before `Args:`, and each parameter's description."""
    summary, _, arguments = (ast.get_docstring(node) or "").partition("\n\nArgs:\n")
    entries = re.findall(r"^    (\w[\w, ]*): (.*(?:\n        .*)*)", arguments.partition("\n\n")[0], re.MULTILINE)
    return summary, {name: format_help(text) for names, text in entries for name in names.split(", ")}


def unparse_annotation(annotation: ast.expr | None) -> str:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return annotation.value
    return ast.unparse(annotation).replace("'", '"').replace("_inputs.", "") if annotation else ""


def format_annotation(annotation: ast.expr | None) -> str:
    """Writes a union with "or", because Qt's Markdown shows the backslash before a bar in a table's code."""
    if isinstance(annotation, ast.BinOp):
        return f"{format_annotation(annotation.left)} or {format_annotation(annotation.right)}"
    return format_code(unparse_annotation(annotation).replace(" | ", " or "))


def list_parameters(function: ast.FunctionDef) -> list[Entry]:
    descriptions = split_docstring(function)[1]
    arguments = function.args
    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    return [
        Entry(
            argument.arg,
            format_annotation(argument.annotation),
            ast.unparse(default).replace("'", '"') if default else "",
            descriptions.get(argument.arg, ""),
        )
        for argument, default in zip(positional + arguments.kwonlyargs, defaults, strict=True)
        if argument.arg != "self"
    ]


def format_signature(name: str, function: ast.FunctionDef, omitted_names: set[str]) -> str:
    """The parameters with their defaults, and `...` in place of the keyword-only ones in `omitted_names`."""
    arguments = function.args
    keyword_names = {argument.arg for argument in arguments.kwonlyargs}
    positional: list[str] = []
    keywords: list[str] = []
    for entry in list_parameters(function):
        declaration = f"{entry.name}={entry.default}" if entry.default else entry.name
        if entry.name not in keyword_names:
            positional.append(declaration)
        elif entry.name not in omitted_names:
            keywords.append(declaration)
    if keyword_names & omitted_names:
        keywords.append("...")
    if arguments.vararg or keywords:
        positional.append(f"*{arguments.vararg.arg if arguments.vararg else ''}")
    if arguments.kwarg:
        keywords.append(f"**{arguments.kwarg.arg}")
    returned = "" if function.name == "__init__" else f" -> {unparse_annotation(function.returns)}"
    signature = f"{name}({', '.join(positional + keywords)}){returned}"
    return textwrap.fill(signature, 90, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)


class PythonReference:
    def __init__(self, package: Path, tables: dict[str, Any]) -> None:
        self.views: dict[str, Any] = tables["views"]
        self.lines: dict[ast.stmt, list[str]] = {}
        self.definitions: dict[str, ast.FunctionDef | ast.ClassDef] = {}
        self.bases: dict[str, ast.FunctionDef | ast.ClassDef] = {}
        exported = re.findall(r'^    "(\w+)",$', (package / "__init__.py").read_text(), re.MULTILINE)
        for module in PUBLIC_MODULES + BASE_MODULES:
            source = (package / f"{module}.py").read_text(encoding="utf-8")
            for node in ast.parse(source).body:
                if isinstance(node, ast.FunctionDef | ast.ClassDef) and (
                    node.name in exported or module in ("_generated_functions", "_result_types", *BASE_MODULES)
                ):
                    (self.bases if module in BASE_MODULES else self.definitions)[node.name] = node
                    self.lines[node] = source.splitlines()
        compare = self.definitions["compare"]
        assert isinstance(compare, ast.FunctionDef)
        groups = {name: option["group"] for name, option in tables["run"].items()}
        groups |= dict.fromkeys([*tables["reading"], "reading"], "Reading")
        groups |= {"preset": "Methods"} | dict.fromkeys(["threads", "cache", "progress"], "Machine")
        self.shared = {
            entry: replace(entry, group=groups[entry.name])
            for entry in list_parameters(compare)
            if entry.name in groups
        }

    def format_function(self, name: str, function: ast.FunctionDef, heading: str) -> Iterator[str]:
        parameters = list_parameters(function)
        accepted = [self.shared[entry] for entry in parameters if entry in self.shared]
        yield heading
        yield format_signature(name, function, {entry.name for entry in accepted})
        yield split_docstring(function)[0] or "It takes these parameters."
        yield format_entries((entry for entry in parameters if entry not in self.shared), "Parameter", "Type")
        yield format_shared_links(accepted, list(self.shared.values()))

    def format_class(self, node: ast.ClassDef) -> Iterator[str]:
        base_names = [ast.unparse(base) for base in node.bases]
        attributes: list[tuple[str, str, str]] = []
        methods: list[str] = []
        for owner in [node, *(self.bases[name] for name in base_names if name in self.bases)]:
            for member in owner.body:
                if isinstance(member, ast.AnnAssign):
                    comment = self.lines[owner][member.lineno - 2].strip()
                    text = comment.removeprefix("#: ") if comment.startswith("#: ") else ""
                    attributes.append((ast.unparse(member.target), format_annotation(member.annotation), text))
                elif not isinstance(member, ast.FunctionDef):
                    continue
                elif "property" in map(ast.unparse, member.decorator_list):
                    attributes.append((member.name, format_annotation(member.returns), split_docstring(member)[0]))
                elif member.name == "__init__" and owner is not node:
                    methods[:0] = self.format_function(node.name, member, "")
                elif not member.name.startswith("_"):
                    name = f"{node.name}.{member.name}"
                    methods += self.format_function(name, member, f"#### {name}")
        yield f"### {node.name}"
        yield split_docstring(node)[0]
        yield from (
            f"It is a subclass of [`{name}`](#{name.lower()})." for name in base_names if name in self.definitions
        )
        rows = [(f"`{name}`", *cells) for name, *cells in attributes if not name.startswith("_")]
        yield format_table(["Attribute", "Type", "Meaning"], rows)
        yield from methods

    def format_views(self) -> Iterator[str]:
        yield VIEW_INTRODUCTION
        for key, view in self.views.items():
            entries = (
                Entry(
                    name, ", ".join(map(format_code, option["choices"])), option["default"], format_help(option["help"])
                )
                for name, option in view["options"].items()
            )
            yield from (f"### The view {key}", view["help"], format_entries(entries, "Option", "Choices"))

    def format_page(self) -> str:
        functions, classes = ["## Functions"], ["## Classes"]
        for name, node in self.definitions.items():
            if isinstance(node, ast.FunctionDef):
                functions += self.format_function(f"taskscape.{name}", node, f"### taskscape.{name}")
            else:
                classes += self.format_class(node)
        shared = format_shared_sections(list(self.shared.values()), "Parameter", "Type")
        return join_blocks([PYTHON_INTRODUCTION, *functions, *classes, *shared, *self.format_views()])
