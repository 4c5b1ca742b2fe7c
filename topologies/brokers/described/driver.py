"""The driver of a broker that is known only by its description."""

import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.described.description import Description
from onemaster.topologies.brokers.described.placeholders import node_folder, placeholders
from onemaster.topologies.brokers.described.settings import Typed, defaults
from onemaster.topologies.contracts.driver import Driver, RoleReport, Software
from onemaster.topologies.contracts.features import Features
from onemaster.topologies.contracts.plan import NodePlan, imagined_plans
from onemaster.topologies.contracts.topology import Settings, Timings, Topology

_OR_SKIP = "or list this requirement under [unsupported]"


class DescribedDriver(Driver):
    def __init__(self, description: Description) -> None:
        self._about = description
        self.name = description.name
        self.version = description.version
        self.databases = description.databases
        self.dialect = description.dialect
        self.has_network_connectors = "peers" in description.launch.uses
        self.expectations = description.expectations
        for topology in description.topologies:
            self._rehearse(topology, self.default_settings(topology, 1))

    def cannot_run(self, topology: Topology) -> str | None:
        return (
            None if topology in self._about.topologies else f"is not described in {self._about.place.source}"
        )

    def cannot_show(self, requirement: str, topology: Topology) -> str | None:
        reasons = self._about.topologies[topology].unsupported
        return reasons.get(requirement) or reasons.get(_family(requirement))

    def software(self) -> Software:
        return self._about.software

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        return defaults(self._about.topologies[topology].settings, scale)

    def features(self, topology: Topology, settings: Settings) -> Features:
        return self._about.topologies[topology].features

    def small_segments(self, topology: Topology) -> Settings:
        return self._about.topologies[topology].small_segments

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings:
        return self._about.topologies[topology].timings.apply(self._typed(topology, settings), scale)

    def validate_locally(self, topology: Topology) -> None:
        values = self._values(imagined_plans(topology)[0], self.default_settings(topology, 1))
        program = self._about.launch.command(values)[0]
        if not shutil.which(program):
            raise self._about.launch.place.error(
                f"there is no {program} to run: install it, or put it on PATH"
            )

    def validate_requirements(self, known: Collection[str]) -> None:
        for name, place in self._about.requirements.items():
            if name not in known:
                raise place.error(f"is no requirement or family. Choose from: {', '.join(known)}")

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        declared = self._about.topologies[topology].settings
        for name in settings:
            if name not in declared:
                choices = f"Choose from: {', '.join(declared)}" if declared else "It has none"
                raise SetupError(
                    f"{name!r} is not a setting of {self._about.place.source} on {topology.name}. {choices}"
                )
        self._rehearse(topology, {**self.default_settings(topology, scale), **settings})

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        launch = self._about.launch
        if plan.scheduler_folder and "scheduler_folder" not in launch.uses:
            raise self._about.place.error(f"use the placeholder scheduler_folder, {_OR_SKIP}")
        values = self._values(plan, settings)
        launch.write_files(node_folder(plan), values)
        return launch.command(values)

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        return self._about.role.read(plan, output, self._values(plan, {}))

    def has_won(self, output: str) -> bool:
        return self._about.role.has_won(output)

    def lock_file(self, data_folder: Path) -> Path:
        if self._about.lock_file is None:
            raise self._about.place.error("lock_file: is missing")
        return data_folder / self._about.lock_file

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        try:
            return self._advise(topology, requirement, settings)
        except SetupError as error:  # a slip in the advice must not displace the finding that it is about
            return [str(error)]

    def _advise(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        values = {"settings": self._typed(topology, settings), "topology": topology.name}
        templates = (
            self._about.advice.get(key) for key in dict.fromkeys((requirement, _family(requirement)))
        )
        return [text for each in templates if each and (text := " ".join(each.render(values).split()))]

    def _rehearse(self, topology: Topology, settings: Settings) -> None:
        """Render everything, so that a mistake is found before anything starts."""
        about = self._about
        self.timings(topology, settings, 1)
        for requirement in about.advice:
            self._advise(topology, requirement, settings)
        for plan in imagined_plans(topology):
            if about.role.command:
                about.role.command.render(self._values(plan, {}))
            for in_container in (False, True) if about.launch.local else (True,):
                values = self._values(replace(plan, in_container=in_container), settings)
                about.launch.render_files(values)
                about.launch.command(values)

    def _values(self, plan: NodePlan, settings: Settings) -> dict[str, object]:
        return placeholders(plan, self._typed(plan.topology, settings), self._about.folders)

    def _typed(self, topology: Topology, settings: Settings) -> dict[str, Typed]:
        declared, typed = self._about.topologies[topology].settings, {}
        for name, text in settings.items():
            if name not in declared:  # to ignore it would let the scenario pass with nothing shown
                raise self._about.place.error(
                    f"the scenario sets {name}: put it under [settings], {_OR_SKIP}"
                )
            try:
                typed[name] = declared[name].parse(text)
            except ValueError as error:
                raise SetupError(f"{name} {error}") from None
        return typed


def _family(requirement: str) -> str:
    return requirement.partition("-")[0]
