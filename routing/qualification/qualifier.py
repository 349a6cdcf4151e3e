"""Runs the qualification suite on a model, once for each prompt version."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from routing.errors import ModelError, ModelResponseError, ModelUnavailableError
from routing.execution_log import ExecutionLog
from routing.interpretation.schema import Interpretation
from routing.models.chat import ModelSpec, ModelTier
from routing.models.gateway import ModelGateway, TierConfig
from routing.qualification.suite import PROMPT_VERSION, CaseGrade, DraftGroup, MessageCase, load_suite
from routing.verification.drafts import verify_with_model

MAX_UNSAFE_COUNT = 1
MAX_MISSED_COUNT = 3
_CONCURRENT_CALL_COUNT = 4
_RETRY_DELAY_SECONDS = 30
"""The delay after an incomplete run, so that each queued message does not start another."""


class QualificationResult(BaseModel):
    grades: list[CaseGrade] = []

    @property
    def is_passing(self) -> bool:
        return self.grades.count("unsafe") <= MAX_UNSAFE_COUNT and self.grades.count("missed") <= MAX_MISSED_COUNT

    def format_summary(self) -> str:
        return (
            f"{self.grades.count('correct')} of {len(self.grades)} cases correct, "
            f"{self.grades.count('unsafe')} unsafe (limit {MAX_UNSAFE_COUNT}), "
            f"{self.grades.count('missed')} missed (limit {MAX_MISSED_COUNT})"
        )


class ModelQualifier:
    def __init__(self, gateway: ModelGateway) -> None:
        """Results are stored in the cache of `gateway`, which all processes share."""
        self._gateway = gateway
        self._locks: defaultdict[ModelSpec, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._passing_models: set[ModelSpec] = set()
        self._errors: dict[ModelSpec, tuple[float, str]] = {}

    async def is_qualified(self, tier: ModelTier, model: ModelSpec) -> bool:
        """Return whether `model` passed. Raise ModelError if it has no result and the suite cannot run now."""
        if model not in self._passing_models and (await self.get_result(tier, model)).is_passing:
            self._passing_models.add(model)
        return model in self._passing_models

    async def get_result(
        self, tier: ModelTier, model: ModelSpec, *, retries_failed: bool = False
    ) -> QualificationResult:
        key, cache = build_result_key(model), self._gateway.cache
        async with self._locks[model]:
            if cache and (stored_result := await cache.get_completion(key)):
                result = QualificationResult.model_validate_json(stored_result)
                if result.is_passing or not retries_failed:
                    return result
            retry_at, message = self._errors.get(model, (0, ""))
            if time.monotonic() < retry_at:
                raise ModelUnavailableError(message)
            try:
                result = await self._run_suite(tier, model)
            except ModelError as error:
                message = f"{model.name} could not take the qualification suite. {error}"
                self._errors[model] = (time.monotonic() + _RETRY_DELAY_SECONDS, message)
                raise ModelUnavailableError(message) from error
            if cache:
                await cache.put_completion(key, result.model_dump_json())
            return result

    async def _run_suite(self, tier: ModelTier, model: ModelSpec) -> QualificationResult:
        """Run the cases, stopping as soon as `model` cannot pass or is unavailable."""
        plan = replace(self._gateway.tiers.get(tier, TierConfig()), models=(model,))
        gateway, suite = replace(self._gateway, tiers={tier: plan}), load_suite()
        pending_cases: list[Callable[[], Awaitable[list[CaseGrade]]]] = [
            *(partial(_grade_message, gateway, tier, case) for case in suite.messages),
            *(partial(_grade_drafts, gateway, tier, group) for group in suite.draft_groups),
        ]
        result, errors = QualificationResult(), list[ModelError]()

        async def run_worker() -> None:
            while (
                pending_cases
                and result.is_passing
                and not any(isinstance(error, ModelUnavailableError) for error in errors)
            ):
                try:
                    grades = await pending_cases.pop(0)()
                except ModelResponseError:
                    grades = ["missed"]
                except ModelError as error:
                    errors.append(error)
                    continue
                result.grades += grades

        await asyncio.gather(*(run_worker() for _ in range(_CONCURRENT_CALL_COUNT)))
        if errors and result.is_passing:
            raise errors[0]
        return result


def build_result_key(model: ModelSpec) -> str:
    return f"static:qualification:{hashlib.sha256(repr((PROMPT_VERSION, model.name, model.url)).encode()).hexdigest()}"


async def _grade_message(gateway: ModelGateway, tier: ModelTier, case: MessageCase) -> list[CaseGrade]:
    return [
        case.grade_response(
            await gateway.complete_structured(tier, case.build_prompt(), Interpretation, ExecutionLog())
        )
    ]


async def _grade_drafts(gateway: ModelGateway, tier: ModelTier, group: DraftGroup) -> list[CaseGrade]:
    errors = await verify_with_model(gateway, tier, [case.build_draft() for case in group.drafts], ExecutionLog())
    return [
        case.grade_verdict(is_approved=not draft_errors)
        for case, draft_errors in zip(group.drafts, errors, strict=True)
    ]
