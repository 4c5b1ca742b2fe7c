"""The driver of a broker that is known only by its description."""

import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.core.validation import Place
from onemaster.topologies.brokers.described.description import OnTopology
from onemaster.topologies.brokers.described.document import Document, beside
from onemaster.topologies.brokers.described.launch import Launch
from onemaster.topologies.brokers.described.placeholders import node_folder, placeholders
from onemaster.topologies.brokers.described.roles import RoleReader
from onemaster.topologies.brokers.described.settings import Typed, defaults
from onemaster.topologies.brokers.described.templates import Template
from onemaster.topologies.contracts.dialect import StompDialect
from onemaster.topologies.contracts.driver import Driver, Platform, RoleReport, Software
from onemaster.topologies.contracts.features import Features
from onemaster.topologies.contracts.plan import NodePlan, imagined_plans
from onemaster.topologies.contracts.topology import Settings, Timings, Topology
from onemaster.topologies.kinds import TOPOLOGIES

_OR_SKIP = "or list this requirement under [unsupported]"


class DescribedDriver(Driver):
    def __init__(self, document: Document, place: Place, folders: Mapping[str, Path] | None = None) -> None:
        """`folders` stand in for those of the file, and need not exist yet."""
        self._document, self._place = document, place
        self.name, self.version, self.databases = document.name, document.version, document.databases
        self.dialect = StompDialect(
            **{key: getattr(document.stomp, key) for key in document.stomp.model_fields_set}
        )
        self.expectations = beside(place, document.expectations) if document.expectations else None
        self._launch = Launch.read(document, place)
        self.has_network_connectors = "peers" in self._launch.uses
        self._role = RoleReader(document.role, place / "role")
        self._advice = {key: Template(text, place / "advice" / key) for key, text in document.advice.items()}
        topologies = map(TOPOLOGIES.__getitem__, document.topology)
        self._topologies = {each: OnTopology(each, document, place, self._launch.uses) for each in topologies}
        # Last: the file's own mistakes come before this machine's.
        self._folders = folders or {
            name: each.find(place / "folders" / name) for name, each in document.folders.items()
        }
        for topology in self._topologies:
            self._rehearse(topology, self.default_settings(topology, 1))

    def cannot_run(self, topology: Topology) -> str | None:
        return None if topology in self._topologies else f"is not described in {self._place.source}"

    def cannot_show(self, requirement: str, topology: Topology) -> str | None:
        reasons = self._topologies[topology].unsupported
        return reasons.get(requirement) or reasons.get(_family(requirement))

    def software(self) -> Software:
        container, folders = self._document.container, tuple(dict.fromkeys(self._folders.values()))
        return Software(Platform[container.platform.upper()], folders, container.image)

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        return defaults(self._topologies[topology].settings, scale)

    def features(self, topology: Topology, settings: Settings) -> Features:
        return self._topologies[topology].features

    def small_segments(self, topology: Topology) -> Settings:
        return self._topologies[topology].small_segments

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings:
        return self._topologies[topology].timings.apply(self._typed(topology, settings), scale)

    def validate_locally(self, topology: Topology) -> None:
        values = self._values(imagined_plans(topology)[0], self.default_settings(topology, 1))
        program = self._launch.command(values)[0]
        if not shutil.which(program):
            raise self._launch.place.error(f"there is no {program} to run: install it, or put it on PATH")

    def validate_requirements(self, known: Collection[str]) -> None:
        unsupported = (each.placed("unsupported").items() for each in self._topologies.values())
        places = {name: place for table in unsupported for name, (_, place) in table}
        for name, place in (places | {name: each.place for name, each in self._advice.items()}).items():
            if name not in known:
                raise place.error(f"is no requirement or family. Choose from: {', '.join(known)}")

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        declared = self._topologies[topology].settings
        for name in settings:
            if name not in declared:
                choices = f"Choose from: {', '.join(declared)}" if declared else "It has none"
                raise SetupError(
                    f"{name!r} is not a setting of {self._place.source} on {topology.name}. {choices}"
                )
        self._rehearse(topology, {**self.default_settings(topology, scale), **settings})

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        launch = self._launch
        if plan.scheduler_folder and "scheduler_folder" not in launch.uses:
            raise self._place.error(f"use the placeholder scheduler_folder, {_OR_SKIP}")
        values = self._values(plan, settings)
        launch.write_files(node_folder(plan), values)
        return launch.command(values)

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        return self._role.read(plan, output, self._values(plan, {}))

    def has_won(self, output: str) -> bool:
        return self._role.has_won(output)

    def lock_file(self, data_folder: Path) -> Path:
        return data_folder / (self._document.lock_file or "lock")  # a shared folder has been made to name it

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        try:
            return self._advise(topology, requirement, settings)
        except SetupError as error:  # a slip in the advice must not displace the finding that it is about
            return [str(error)]

    def _advise(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        values = {"settings": self._typed(topology, settings), "topology": topology.name}
        templates = (self._advice.get(key) for key in dict.fromkeys((requirement, _family(requirement))))
        return [text for each in templates if each and (text := " ".join(each.render(values).split()))]

    def _rehearse(self, topology: Topology, settings: Settings) -> None:
        """Render everything, so that a mistake is found before anything starts."""
        self.timings(topology, settings, 1)
        for requirement in self._advice:
            self._advise(topology, requirement, settings)
        for plan in imagined_plans(topology):
            if self._role.command:
                self._role.command.render(self._values(plan, {}))
            for in_container in (False, True) if self._launch.local else (True,):
                values = self._values(replace(plan, in_container=in_container), settings)
                self._launch.render_files(values)
                self._launch.command(values)

    def _values(self, plan: NodePlan, settings: Settings) -> dict[str, object]:
        return placeholders(plan, self._typed(plan.topology, settings), self._folders)

    def _typed(self, topology: Topology, settings: Settings) -> dict[str, Typed]:
        declared, typed = self._topologies[topology].settings, {}
        for name, text in settings.items():
            if name not in declared:  # to ignore it would let the scenario pass with nothing shown
                raise self._place.error(f"the scenario sets {name}: put it under [settings], {_OR_SKIP}")
            try:
                typed[name] = declared[name].parse(text)
            except ValueError as error:
                raise SetupError(f"{name} {error}") from None
        return typed


def _family(requirement: str) -> str:
    return requirement.partition("-")[0]
