# SPDX-License-Identifier: Apache-2.0

"""What a signal says about the run that it answers."""

from collections import abc
import dataclasses
import re
from typing import Any

from heat.engine.deployments import reasons
from heat.rpc import api as rpc_api

_STATUS_CODE = rpc_api.SOFTWARE_DEPLOYMENT_OUTPUT_STATUS_CODE
_BEYOND_UTF8MB3 = re.compile('[\U00010000-\U0010ffff]')

SUCCEEDED = 'Outputs received'


@dataclasses.dataclass(frozen=True)
class Outcome:
    status: str
    status_reason: str
    output_values: dict[str, Any]
    # For an event: "succeeded", "failed" or "failed (2)".
    summary: str


def _is_zero(code: object) -> bool:
    if isinstance(code, str):
        return code.strip() in ('', '0')
    # False is what PowerShell's $? holds after a failure.
    return code is None or (code == 0 and code is not False)


def _says_failure(key: str, value: object) -> bool:
    """Recognise a failure in the form that a wait condition takes."""
    return (key.casefold() == 'status'
            and str(value).strip().upper() in ('FAILURE', 'FAILED'))


def judge(details: abc.Mapping[str, Any],
          declared: abc.Iterable[abc.Mapping[str, Any]]) -> Outcome:
    """Judge a signal's details, given the outputs that its config has."""
    is_error = {output['name']: output.get('error_output', False)
                for output in declared}
    outputs = {name: details[name] for name in is_error if name in details}
    for name in rpc_api.SOFTWARE_DEPLOYMENT_OUTPUTS:
        outputs[name] = details.get(name)

    faults = {}
    summary = 'failed'
    for key, value in details.items():
        if key.casefold() == _STATUS_CODE and not _is_zero(value):
            outputs[_STATUS_CODE] = value
            faults[_STATUS_CODE] = (
                f'Deployment exited with non-zero status code: {value}')
            summary = f'failed ({value})'
        elif key not in is_error and _says_failure(key, value):
            faults['status'] = value
    for name, value in outputs.items():
        if is_error.get(name) and name in details:
            faults[name] = value
            summary = 'failed'

    if not faults:
        return Outcome(rpc_api.SOFTWARE_DEPLOYMENT_COMPLETE, SUCCEEDED,
                       outputs, 'succeeded')
    reason = ', '.join(f'{name} : {value}' for name, value in faults.items())
    return Outcome(rpc_api.SOFTWARE_DEPLOYMENT_FAILED, plain(reason), outputs,
                   plain(summary))


def plain(text: str) -> str:
    """Make a server's text storable even where the database is utf8mb3."""
    return reasons.storable(_BEYOND_UTF8MB3.sub(
        lambda found: f'\\U{ord(found[0]):08x}', text))
