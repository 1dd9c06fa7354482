# SPDX-License-Identifier: Apache-2.0

"""Telling what is new in a run's output, of which Heat keeps the end."""

from collections import abc
import re

from heat_signals_client import api

STREAMS = {'stdout': 'deploy_stdout', 'stderr': 'deploy_stderr'}
_GAP = '[...]\n'
_CUT = re.compile(r'\A\[heat-agent cut the first [0-9]+ characters\]\n')
# How much of what has been shown marks its place in a later text.
_OVERLAP = 2000


def is_running(run: api.Json) -> bool:
    """Tell whether more output may come, as it does while a script stops."""
    return not run['ended_at'] or run.get('script_state') in (
        'RUNNING', 'STOPPING')


class Reader:
    def __init__(self) -> None:
        self._seen = dict.fromkeys(STREAMS, '')

    @property
    def has_begun(self) -> bool:
        return any(self._seen.values())

    def news(self, run: api.Json) -> abc.Iterator[tuple[str, str]]:
        """List each stream that has grown, with its new text."""
        for name, key in STREAMS.items():
            whole = (run['output_values'] or {}).get(key)
            if not (whole and isinstance(whole, str)):
                continue
            seen, text = self._seen[name], _CUT.sub('', whole)
            self._seen[name] = text
            if not seen:
                new = whole
            elif text.startswith(seen):
                new = text[len(seen):]
            else:
                _before, found, new = text.rpartition(seen[-_OVERLAP:])
                new = new if found else _GAP + text
            if new:
                yield name, new
