"""The stored result of calibrating on a team's labelled questions."""

from dataclasses import dataclass

from knowledge.sources import Audience


@dataclass(frozen=True, slots=True)
class CalibrationExample:
    text: str
    key: int | None
    """The key of the source that answers `text`, or None if it is unanswerable."""


@dataclass(frozen=True, slots=True)
class CalibrationTrial:
    """The cross-validated result for one labelled question."""

    confidence: float
    is_correct: bool


@dataclass(frozen=True, slots=True)
class VerdictCalibration:
    """Weights and trials for chat model verdicts, valid only for `model_names` and `prompt_version`."""

    model_names: frozenset[str]
    prompt_version: str
    weights: dict[str, float]
    trials: tuple[CalibrationTrial, ...]


@dataclass(frozen=True, slots=True)
class Calibration:
    audience: Audience
    keys: frozenset[int]
    """The keys of the sources that `audience` could retrieve at calibration time."""
    examples: tuple[CalibrationExample, ...]
    confidence_weights: dict[str, dict[str, float]]
    """Overrides the default weights, by shortlist name."""
    trials: tuple[CalibrationTrial, ...]
    """The threshold for any `max_error_rate` is computed from these."""
    verdicts: VerdictCalibration | None = None
    """None if the calibration ran without a chat model."""
