"""Commands that measure how well tagweave does on labelled photos."""

import typer

app = typer.Typer(help="Measure accuracy on labelled photos.", no_args_is_help=True)
