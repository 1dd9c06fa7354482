# SPDX-License-Identifier: Apache-2.0

"""What a signal says about the run that it answers."""

from collections import abc
import dataclasses
import json
from typing import Any

from heat.common import storable
from heat.engine.software.rules import states

_STATUS_CODE = 'deploy_status_code'
_STANDARD_OUTPUTS = ('deploy_stdout', 'deploy_stderr', _STATUS_CODE)
_LONGEST_NOTE = 255
_SUCCESSES = ('SUCCESS', 'SUCCEEDED', 'COMPLETE', 'OK')
_FAILURES = ('FAILURE', 'FAILED')


@dataclasses.dataclass(frozen=True)
class Note:
    """A signal that reports progress, and so does not end its run."""

    text: str | None
    output_so_far: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Outcome:
    state: states.State
    reason: str
    output_values: dict[str, Any]
    # For an event: "succeeded", "failed" or "failed (2)".
    summary: str


def _is_zero(code: object) -> bool:
    if isinstance(code, str):
        return code.strip() in ('', '0')
    # False is what PowerShell's $? holds after a failure.
    return code is None or (code == 0 and code is not False)


def _says_failure(key: str, value: object, has_exit_code: bool) -> bool:
    """Recognise a failure in the form of a handle's signal, or of a note."""
    if key.casefold() not in ('status', 'deploy_status') or value is None:
        return False
    word = str(value).strip().upper()
    # With no exit code, the word is all that could show a success.
    return (word in _FAILURES if has_exit_code
            else word not in ('', *_SUCCESSES))


def note_in(details: abc.Mapping[str, Any],
            declared: abc.Iterable[abc.Mapping[str, Any]]) -> Note | None:
    names = [output['name'] for output in declared]
    fields = {key.casefold(): value for key, value in details.items()}
    if (str(fields.get('deploy_status')).strip().upper() != 'IN_PROGRESS'
            or 'deploy_status' in map(str.casefold, names)):
        return None
    text = storable.text(fields.get('deploy_status_reason'))[:_LONGEST_NOTE]
    return Note(text or None, {
        name: details[name]
        for name in (*names, 'deploy_stdout', 'deploy_stderr')
        if name in details and name != _STATUS_CODE})


def judge(details: abc.Mapping[str, Any],
          declared: abc.Iterable[abc.Mapping[str, Any]]) -> Outcome:
    """Judge a signal's details, given the outputs that its config has."""
    is_error = {output['name']: output.get('error_output', False)
                for output in declared}
    outputs = {name: details[name] for name in is_error if name in details}
    for name in _STANDARD_OUTPUTS:
        outputs[name] = details.get(name)

    faults = {}
    summary = 'failed'
    has_exit_code = any(key.casefold() == _STATUS_CODE and value is not None
                        and str(value).strip()
                        for key, value in details.items())
    for key, value in details.items():
        if key.casefold() == _STATUS_CODE and not _is_zero(value):
            outputs[_STATUS_CODE] = value
            faults[_STATUS_CODE] = (
                f'Deployment exited with non-zero status code: {value}')
            summary = f'failed ({value})'
        elif key not in is_error and _says_failure(key, value, has_exit_code):
            faults[key.casefold()] = value
    for name, value in outputs.items():
        if is_error.get(name) and name in details:
            faults[name] = value
            summary = 'failed'

    if not faults:
        return Outcome(states.State.SUCCEEDED, 'Outputs received', outputs,
                       'succeeded')
    reason = ', '.join(f'{name} : {value}' for name, value in faults.items())
    return Outcome(states.State.FAILED, storable.text(reason), outputs,
                   storable.text(summary))


def exit_code(outputs: abc.Mapping[str, Any]) -> int | None:
    text = str(outputs.get(_STATUS_CODE)).strip()
    is_number = len(text) < 19 and text.removeprefix('-').isdecimal()
    return int(text) if is_number else None


def tails(outputs: abc.Mapping[str, Any],
          most_bytes: int) -> tuple[dict[str, Any], list[str]]:
    """Keep the end of each long output. Also name those that were cut."""
    kept, cut = dict(outputs), []
    for name, value in outputs.items():
        text = value if isinstance(value, str) else json.dumps(value)
        encoded = text.encode(errors='replace')
        if len(encoded) > most_bytes and isinstance(value, str | dict | list):
            kept[name] = encoded[len(encoded) - most_bytes:].decode(
                errors='ignore')
            cut.append(name)
    return kept, cut
