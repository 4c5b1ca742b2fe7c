"""How a node is started: the files to write for it, and the command to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from onemaster.core.errors import HarnessError, SetupError
from onemaster.core.text import read_text
from onemaster.core.validation import Place
from onemaster.topologies.brokers.described.document import Document, File, beside
from onemaster.topologies.brokers.described.escaping import ESCAPES
from onemaster.topologies.brokers.described.templates import Command, Template


@dataclass(frozen=True)
class Launch:
    files: Mapping[PurePosixPath, Template]
    local: Command | None
    contained: Command
    place: Place
    """Of the local command."""

    @classmethod
    def read(cls, document: Document, place: Place) -> "Launch":
        words, own = document.command, document.container.command
        local = Command.read(words, place / "command") if words or not own else None
        contained = local if local and not own else Command.read(own, place / "container" / "command")
        return cls(_read_files(document.files, place / "files"), local, contained, place / "command")

    @property
    def uses(self) -> frozenset[str]:
        templates = (*self.files.values(), *self.contained.words, *(self.local.words if self.local else ()))
        return frozenset(name for template in templates for name in template.uses)

    def command(self, values: Mapping[str, object]) -> list[str]:
        if values["in_container"]:
            return self.contained.render(values)
        if self.local is None:
            raise self.place.error("is missing, so this broker runs only with --runtime=docker")
        return self.local.render(values)

    def render_files(self, values: Mapping[str, object]) -> dict[PurePosixPath, str]:
        return {name: template.render(values) for name, template in self.files.items()}

    def write_files(self, folder: Path, values: Mapping[str, object]) -> None:
        try:
            folder.mkdir(exist_ok=True)
            for name, text in self.render_files(values).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, "utf-8")
        except OSError as error:
            raise HarnessError(f"cannot write the node's configuration: {error}") from error


def _read_files(table: Mapping[str, File], place: Place) -> dict[PurePosixPath, Template]:
    files: dict[PurePosixPath, Template] = {}
    for name, file in table.items():
        target = PurePosixPath(name)
        for other in files:
            if target.is_relative_to(other) or other.is_relative_to(target):
                raise (place / name).error(f"clashes with {other}")
        files[target] = _template(target, file, place / name)
    return files


def _template(target: PurePosixPath, file: File, place: Place) -> Template:
    escape = ESCAPES.get(file.escape or target.suffix.removeprefix(".").lower(), ESCAPES["plain"])
    if file.template is None and file.text is not None:
        return Template(file.text, place, escape)
    if file.template is None or file.text is not None:
        raise place.error("needs either a template or a text")
    path = str(beside(place, file.template))
    try:
        source = read_text(path)
    except SetupError as error:
        raise place.error(str(error)) from None
    return Template(source, place, escape, path)
