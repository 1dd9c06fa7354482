# SPDX-License-Identifier: Apache-2.0

"""Cutting outputs to a size, in a way that says what was cut."""

from __future__ import annotations

import io
import json
import pathlib
import re
from typing import Any

from heat.agent import api

STREAMS = STDOUT, STDERR = 'deploy_stdout', 'deploy_stderr'
STATUS_CODE = 'deploy_status_code'
# Heat takes a body of 1 MiB, unless its operator has said otherwise.
MOST = 1_000_000
_LIVE = 60_000

_NOTICE = '[heat-agent cut the first %s characters]\n'
_WAS_CUT = re.compile(re.escape(_NOTICE) % '([0-9]{1,18})')


def tail(text: str, most: int, already_cut: int = 0) -> str:
    if notice := _WAS_CUT.match(text):
        text, already_cut = text[notice.end():], int(notice[1])
    start = max(len(text) - most, 0)
    if not (start or already_cut):
        return text
    if start or not notice:
        # Heat could not mask the second half of a secret.
        ahead = text[start:start + most // 2]
        start += (ahead.find('\n') + 1) or (ahead.find(' ') + 1)
    return _NOTICE % (already_cut + start) + text[start:]


def so_far(streams: dict[str, str]) -> dict[str, str]:
    """Keep only whole lines, since the rest may be the start of a secret."""
    return {name: tail(text[:max(map(text.rfind, '\r\n')) + 1], _LIVE)
            for name, text in streams.items()}


def read(path: pathlib.Path) -> str:
    with path.open('rb') as stream:
        skipped = stream.seek(max(path.stat().st_size - MOST, 0))
        text = io.TextIOWrapper(stream, 'utf-8', 'replace').read(MOST)
    return tail(text, MOST, skipped)


def fit(outputs: dict[str, Any], most_bytes: int) -> dict[str, Any]:
    """Cut long streams first, since other resources may use the rest."""
    kept = dict(outputs)
    while len(api.encode(kept)) > most_bytes:
        texts = {name: value if isinstance(value, str) else json.dumps(value)
                 for name, value in kept.items()}
        name = max(texts, key=lambda name: (
            name in STREAMS and len(texts[name]) > _LIVE, len(texts[name])))
        if len(texts[name]) < 4 * len(_NOTICE):
            break
        kept[name] = tail(texts[name], len(texts[name]) * 2 // 3)
    return kept


def failure(message: str, code: int = 126,
            streams: dict[str, str] | None = None) -> dict[str, Any]:
    """Make the result of a run that the agent itself has to fail."""
    given = {STDOUT: '', STDERR: '', **(streams or {})}
    return {**given, STATUS_CODE: code,
            STDERR: f'{given[STDERR]}heat-agent: {message}\n'}
