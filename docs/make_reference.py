"""Print commands.md, the command reference, from the commands' own help."""

from collections import Counter

import click

from kmeans_cli.cli.main import COMMANDS, command_line

INTRODUCTION = """# Command reference

Generated from `kmeans-cli COMMAND --help` by `docs/make_reference.py`. Groups of options that
several commands share are listed once, at the end."""


def sections(name):
    """The help's opening, and each group of options as (heading, text)."""
    parent = click.Context(command_line, info_name="kmeans-cli", **command_line.context_settings)
    command = command_line.get_command(parent, name)
    text = command.get_help(click.Context(command, parent, name, terminal_width=100))
    opening, groups = [], []
    for paragraph in text.split("\n\n"):
        heading, _, rest = paragraph.partition(":\n")
        if rest.startswith("  -") and not heading.startswith(" "):
            groups.append((heading, paragraph))
        else:
            opening.append(paragraph)
    return opening, groups


def reference():
    helps = {name: sections(name) for names in COMMANDS.values() for name in names}
    shared = {}
    for (heading, text), uses in Counter(
        g for _, groups in helps.values() for g in groups
    ).most_common():
        if uses > 2:
            shared.setdefault(heading, text)
    parts = [INTRODUCTION]
    for name, (opening, groups) in helps.items():
        own = [text for heading, text in groups if shared.get(heading) != text]
        links = [f"[{h}](#{h.lower().replace(' ', '-')})" for h, text in groups if text not in own]
        parts += [
            f"## {name}",
            "```text\n" + "\n\n".join(opening + own) + "\n```",
            f"Also: {', '.join(links)}.",
        ]
    parts.append("## Shared options")
    for heading, text in shared.items():
        options = text.partition("\n")[2]
        parts += [f"### {heading}", f"```text\n{options}\n```"]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())
