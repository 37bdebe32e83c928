"""What the domains' commands share with the lab's."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)


class LeanGroup(click.Group):
    """Commands that need neither pandas nor many threads, and start faster without. See cli/lean_start.py."""
