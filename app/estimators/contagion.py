"""The contagion model and its results, with their reports."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

from spreadcast.dynamics.contagion import estimator, intervention
from spreadcast.reports.contagion import intervention_page, simulation_page
from spreadcast.reports.page import Page, Shown


@dataclass(frozen=True)
class Simulation(Shown, estimator.Simulation):
    _source: "Contagion" = field(repr=False)

    def report(self) -> Page:
        return simulation_page(self._source, self)


@dataclass(frozen=True)
class Intervention(Shown, intervention.Intervention):
    _source: "Contagion" = field(repr=False)

    def report(self) -> Page:
        return intervention_page(self._source, self)


class Contagion(Shown, estimator.Contagion):
    __doc__ = estimator.Contagion.__doc__

    def simulate(self, seeds: Any, *, jobs: int | None = None) -> Simulation:
        return Simulation(**vars(super().simulate(seeds, jobs=jobs)), _source=copy(self))

    def intervene(
        self, seeds: Any = None, *, jobs: int | None = None, **settings: Any
    ) -> Intervention:
        plan = super().intervene(seeds, jobs=jobs, **settings)
        return Intervention(**vars(plan), _source=copy(self))

    def report(self) -> Page:
        self.check_fitted()
        return simulation_page(self, None)
