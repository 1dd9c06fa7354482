# SPDX-License-Identifier: Apache-2.0

"""What a run executed, kept for as long as the run, with secrets masked."""

from collections import abc
import hashlib
import json
from typing import Any

from heat.common import context
from heat.common import masking
from heat.db.software import models
from heat.db.software import run_parts
from heat.engine.software import secrecy

Json = abc.Mapping[str, Any]


def parts(run: models.Run, body: Json, given: object,
          keeps_values: bool = True) -> dict[str, object]:
    """Point a run at the parts of its config. Return those, by their IDs."""
    given = given if isinstance(given, dict) else {}
    masker = masking.Masker(secrecy.in_config(body))
    # Heat's own inputs differ in every run, and hold its credentials.
    values = {
        item['name']: masking.MASK if item.get('secret') or not keeps_values
        else masker.value(given.get(item['name'], item.get('value')))
        for item in body.get('inputs') or ()
        if item['name'] in given or not item['name'].startswith('deploy_')}
    script = masker.value(body.get('config'))
    run.script_id, run.values_id = (
        hashlib.sha256(json.dumps([run.project_id, part]).encode()).hexdigest()
        for part in (script, values))
    return {run.script_id: script, run.values_id: values}


def describe(cnxt: context.RequestContext, run: models.Run) -> Json:
    found = run_parts.get_all(cnxt, [run.script_id, run.values_id])
    return {'config': found.get(run.script_id),
            'input_values': found.get(run.values_id)}
