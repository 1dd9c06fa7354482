# SPDX-License-Identifier: Apache-2.0

"""Which of a run's values are secret, and what is kept of its signals."""

from collections import abc
import dataclasses
import re
from typing import Any

from heat.common import context
from heat.common.i18n import _
from heat.common import masking
from heat.db.software import models
from heat.db.software import runs as db_runs
from heat.engine import hidden_values
from heat.engine.software.rules import derive

# In a derived config, where no user reads it: the hidden values that it holds.
# Its stack's parameters may have changed by the time that it is answered.
_KEY = 'secrets'
_CREDENTIALS = ('deploy_password',)
# When a stock hook crashes, its log is sent as the script's stderr.
_LOG_LINE = r'\[[-0-9 :,]+\] \(heat-config\) '
_LOGGED_INPUT = re.compile(
    rf'^{_LOG_LINE}\[INFO\] [^=\n\'"]+=.*?(?=^{_LOG_LINE}|^Traceback |\Z)',
    re.MULTILINE | re.DOTALL)


def noted_in(config: derive.Config, hidden: hidden_values.Hidden,
             last: db_runs.Record) -> derive.Config:
    """Add to a config which of the values that it holds are secret."""
    known = hidden.values | hidden.pieces()
    # A DELETE has the values of the run before, whose outputs also stay.
    row = last.deployment
    known |= set(in_config(row.config.config) if row else ())
    if not known:
        return config
    text = '\n'.join(masking.leaves([config.body, row and row.output_values]))
    found = {secret for secret in known if masking.occurs(secret, text)}
    # This finds a piece that was cut out in any other way.
    found.update(
        value for item in config.body['inputs']
        if not item['name'].startswith('deploy_')
        for value in masking.leaves(item.get('value'))
        if len(value) >= masking.SHORT
        and any(value in whole for whole in hidden.values))
    return dataclasses.replace(config,
                               body={**config.body, _KEY: sorted(found)})


def in_config(body: abc.Mapping[str, Any]) -> list[str]:
    return [*body.get(_KEY, ()), *masking.leaves([
        [item.get('value'), item.get('default')]
        for item in body.get('inputs') or ()
        if item.get('secret') or item['name'] in _CREDENTIALS])]


def masker(cnxt: context.RequestContext, run: models.Run,
           deployment: db_runs.Deployment | None) -> masking.Masker:
    """A script can also print what its stack gave the server earlier."""
    return masking.Masker([
        *hidden_values.of_tree(cnxt, run.root_stack_id).values,
        *(in_config(deployment.config.config) if deployment else ())])


def masked(outputs: abc.Mapping[str, Any],
           secrets: masking.Masker) -> dict[str, Any]:
    """Mask all but a verdict, which a short secret could happen to match."""
    return {name: value if name.casefold() in ('deploy_status_code',
                                               'deploy_status')
            and len(str(value)) <= len('IN_PROGRESS') else secrets.value(value)
            for name, value in outputs.items()}


def without_hook_log(outputs: dict[str, Any]) -> dict[str, Any]:
    """Drop the part of a hook's log that lists every input."""
    stderr = outputs.get('deploy_stderr')
    if not (isinstance(stderr, str) and _LOGGED_INPUT.search(stderr)):
        return outputs
    stderr = _LOGGED_INPUT.sub('', stderr)
    if 'Exec format error' in stderr:
        stderr = str(_('The script does not begin with a #! line.'))
    return {**outputs, 'deploy_stderr': stderr}
