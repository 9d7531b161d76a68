"""What every public estimator shares: scikit-learn's contract, and saving."""

import inspect
import textwrap
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Generic, Self

from spreadcast.core.archive import Learned, read_archive, write_archive
from spreadcast.core.errors import NotFitted
from spreadcast.core.settings import Settings, describe_setting

_SETTINGS_MARK = "{settings}"


class Estimator(Settings, Generic[Learned]):
    """Settings, then `fit`, then attributes that end in `_`.

    A subclass also inherits from its settings, and sets `schema` to the dataclass of what it
    learns. The field `curve` of that is the attribute `curve_`, and is saved. A line "{settings}"
    in its docstring becomes the Parameters section.
    """

    schema: type[Learned]

    # Two estimators with equal settings may have learned different things.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__doc__:
            cls.__doc__ = inspect.cleandoc(cls.__doc__).replace(_SETTINGS_MARK, _parameters(cls))

    @property
    def learned(self) -> Learned:
        """What `fit` has learned, or `load` has read."""
        if not self.__sklearn_is_fitted__():
            raise NotFitted(f"This {type(self).__name__} is not fitted. Call fit or load first.")
        return self._learned

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the settings.

        Parameters
        ----------
        deep
            Has no effect, since no setting is an estimator.

        Returns
        -------
        dict
            Each setting by its name.
        """
        return self.as_dict()

    def set_params(self, **changes: Any) -> Self:
        """Change settings, and forget what was learned under the old ones.

        Parameters
        ----------
        **changes
            New values, by name.

        Returns
        -------
        self
        """
        changed = replace(self, **changes)
        vars(self).clear()
        vars(self).update(vars(changed))
        return self

    def save(self, path: str | Path) -> None:
        """Write the fitted estimator as one zip file. Nothing is pickled.

        Parameters
        ----------
        path
            By custom, a name that ends in ".spreadcast". Only a saved model is overwritten.
        """
        write_archive(Path(path), type(self).__name__, self.to_json(), self.learned)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read an estimator that this or an earlier release saved.

        Parameters
        ----------
        path
            What `save` wrote.

        Returns
        -------
        Estimator
            Fitted, with the settings that it was saved with.
        """
        settings, learned = read_archive(Path(path), cls.__name__, cls.schema)
        return cls.from_json(settings)._fitted_as(learned)

    def _fitted_as(self, learned: Learned) -> Self:
        self._learned = learned
        return self

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):
            return getattr(self.learned, name.removesuffix("_"))
        return object.__getattribute__(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return "_learned" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


def _parameters(settings: type[Settings]) -> str:
    lines = ["Parameters", "----------"]
    for spec in fields(settings):
        lines.append(f"{spec.name} : default {spec.default!r}")
        lines += textwrap.wrap(
            describe_setting(spec), 96, initial_indent="    ", subsequent_indent="    "
        )
    return "\n".join(lines)
