"""The toolchain commands, which need no lab."""

import os
from dataclasses import replace
from pathlib import Path

import click

from hwassets.base.command_line import PATH
from hwassets.output.printing import counted, print_out, print_warning


@click.group()
def toolchain() -> None:
    """Kneron's toolchain, with no lab."""


@toolchain.command()
@click.option("--output", "-o", required=True, type=PATH, metavar="DIR")
@click.option("--template", type=PATH, metavar="FILE", help="JSON with comments. By default, a minimal one.")
@click.option("--debug", is_flag=True, help="Set path.internal, as any $REGRESSION_DEBUG does.")
def configs(output: Path, template: Path | None, debug: bool) -> None:
    """Write the 72 configs of mode, platform and optimize, each as TAG.json."""
    from hwassets.toolchain.choices import batch
    from hwassets.toolchain.configs import generate, load_template, write_json

    base = load_template(template)
    output.mkdir(parents=True, exist_ok=True)
    for chosen in batch():
        write_json(
            output / f"{chosen.tag}.json",
            generate(base, replace(chosen, debug=debug or bool(os.environ.get("REGRESSION_DEBUG")))),
        )
    if template is None:
        print_warning(
            "with no --template these hold only the generated keys, which may not be enough for the toolchain"
        )
    print_out(f"Wrote {counted(len(batch()), 'config')} to {output}")
