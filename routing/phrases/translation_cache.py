"""Caches model translations of the phrases in memory and on disk, and requests each language once."""

import asyncio
import hashlib
import json
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from routing.errors import ModelError
from routing.execution_log import ExecutionLog, ExecutionStep
from routing.models.gateway import ModelGateway
from routing.phrases.catalog import get_language_name, load_source_templates
from routing.phrases.config import find_template_error
lazy from routing.phrases.translation import translate_phrases

RETRY_INTERVAL_SECONDS = 900

_TEMPLATES_ADAPTER = TypeAdapter(dict[str, str])
_log = logging.getLogger(__name__)


class TranslationCache:
    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._templates: dict[str, Mapping[str, str]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._retry_times: dict[str, float] = {}

    def get_templates(self, language: str) -> Mapping[str, str]:
        """Return the templates of `language`. A miss is not cached, because another process may write the file."""
        if language not in self._templates and (templates := self._read_file(language)):
            self._templates[language] = templates
        return self._templates.get(language, {})

    async def ensure_translation(self, language: str, gateway: ModelGateway, execution_log: ExecutionLog) -> None:
        language_name = get_language_name(language)
        if not language_name or not gateway.has_tier("cheap"):
            return
        async with self._locks[language]:
            if self.get_templates(language) or time.monotonic() < self._retry_times.get(language, 0):
                return
            try:
                self._templates[language] = await translate_phrases(language, language_name, gateway, execution_log)
            except Exception as error:  # Fall back to English rather than fail the reply.
                if not isinstance(error, ModelError):
                    _log.exception("Translating the fixed phrases into %s failed", language_name)
                execution_log.add_step(
                    ExecutionStep("check", f"Fixed phrases are in English, not {language_name}: {error}")
                )
                self._retry_times[language] = time.monotonic() + RETRY_INTERVAL_SECONDS
                return
            self._write_file(language)

    def _get_path(self, language: str) -> Path | None:
        if self._directory is None or not get_language_name(language):
            return None
        return self._directory / f"{language}-{_hash_source_templates()}.json"

    def _read_file(self, language: str) -> dict[str, str]:
        try:
            templates = (
                _TEMPLATES_ADAPTER.validate_json(path.read_bytes()) if (path := self._get_path(language)) else {}
            )
        except OSError, ValidationError:
            return {}
        return {name: template for name, template in templates.items() if not find_template_error(name, template)}

    def _write_file(self, language: str) -> None:
        if not (path := self._get_path(language)):
            return
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path.write_bytes(_TEMPLATES_ADAPTER.dump_json(dict(self._templates[language]), indent=2))
            temporary_path.replace(path)
        except OSError as error:
            _log.warning("Cannot write the translated phrases to %s: %s", path, error.strerror)


@cache
def _hash_source_templates() -> str:
    """Return a hash for the file name, so that a change to the English templates invalidates the cache."""
    return hashlib.sha256(json.dumps(load_source_templates(), sort_keys=True).encode()).hexdigest()[:12]
