"""`pipetree init`."""

import shlex
import shutil
from pathlib import Path

import click

import pipetree
from pipetree.cli.output import command_output
from pipetree.errors import Code, PipetreeError, some_of

_PACKAGE = Path(pipetree.__file__).parent


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a small working project."""
    starter = _PACKAGE / "starter"
    files = {file.relative_to(starter): file for file in sorted(starter.rglob("*")) if file.is_file()}
    files[Path("pipeline.schema.json")] = _PACKAGE / "config" / "pipeline.schema.json"
    with command_output() as output:
        try:
            if taken := [str(name) for name in files if (folder / name).exists()]:
                raise PipetreeError(Code.CANNOT_WRITE, f"it already holds {some_of(taken)}", str(folder))
            for name, file in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / name)
        except OSError as error:
            raise PipetreeError(
                Code.CANNOT_WRITE, f"cannot write there: {error.strerror}", str(folder)
            ) from None
        command = shlex.join(["pipetree", "run", "--config", str(folder / "pipeline.yaml")])
        output.result(f"Wrote {len(files)} files to {folder}. Load its tables with:\n\n  {command}")
