"""What `intervene` does on a run without seeds: it acts on a story of the briefing."""

from typing import Any, NamedTuple

from spreadcast.core.durations import Duration
from spreadcast.core.errors import InputError, notices
from spreadcast.core.settings import option_name
from spreadcast.dynamics.contagion.settings import ContagionSettings, InterventionSettings
from spreadcast.reports.result import Result


class StoryQuestion(NamedTuple):
    story: Any
    as_of: Any
    horizon: Duration | None

    def is_asked(self, run: Any, seeds: Any, plan: InterventionSettings) -> bool:
        """Whether to act on a story rather than on the graph. `run` is None for any other graph."""
        if seeds is None and plan.action != "seed":
            if run is None:
                raise InputError(f"To {plan.action}, give the --seeds from which it spreads.")
            return True
        if given := [name for name, value in self._asdict().items() if value is not None]:
            raise InputError(
                f"{option_name(given[0])} is for stopping a story of a run, and does nothing with "
                "--seeds or for seeding. Leave it out."
            )
        return False

    def answer(
        self, run: Any, plan: InterventionSettings, contagion: ContagionSettings, is_fitted: bool
    ) -> Result:
        # LightGBM takes a second to load, and a simulation does not need it.
        from spreadcast.briefing import cascades_of_run
        from spreadcast.models.cascades.present import Present
        from spreadcast.models.cascades.settings import BriefSettings
        from spreadcast.pipeline.briefing import intervene_on

        if is_fitted or ContagionSettings.of(contagion) != ContagionSettings(seed=contagion.seed):
            notices.warning(
                "A run's story is forecast from the run's own stories, so the contagion model "
                "plays no part. To simulate on the graph, give --seeds."
            )
        settings = BriefSettings(horizon=self.horizon, seed=contagion.seed)
        cascades = cascades_of_run(run, f", or to {plan.action} on its graph, give the --seeds")
        present = Present.of(cascades, None, self.as_of, settings)
        return intervene_on(present, settings, self.story, plan.budget, plan.action)
