# SPDX-License-Identifier: Apache-2.0

"""The URL that signals one run, and telling it from an earlier run's.

It is stored only where the server reads it, in the run's config. So it stops
working in the same write that starts the next run.
"""

import json
from typing import Any
from urllib import parse

from heat.common import capability
from heat.common import context
from heat.db.software import runs as db_runs
from heat.engine.software.rules import derive

KIND = 'deployment_signals'
# The agent retries a PUT that meets a 5xx, and never a POST.
VERB = 'PUT'
# With these inputs the agent would also signal through Keystone or Zaqar.
_OTHER_WAYS = ('deploy_auth_url', 'deploy_password', 'deploy_queue_id')


def _signal_id(record: db_runs.Record) -> object:
    return record.deployment and derive.input_values(
        record.deployment.config.config).get('deploy_signal_id')


def current(deployment_id: str, record: db_runs.Record) -> str | None:
    url = _signal_id(record)
    return str(url) if capability.is_for(url, KIND, deployment_id) else None


def issue(base_url: str, deployment_id: str, record: db_runs.Record) -> str:
    return capability.issue(base_url, KIND, deployment_id,
                            replacing=current(deployment_id, record))


def with_new_url(body: dict[str, Any], base_url: str,
                 deployment_id: str) -> dict[str, Any]:
    """Return a config that can be answered only at a new URL."""
    values = {'deploy_signal_id': capability.issue(base_url, KIND,
                                                   deployment_id),
              'deploy_signal_verb': VERB,
              'deploy_signal_transport': 'URL_SIGNAL'}
    return {**body, 'inputs': [
        *(item for item in body['inputs']
          if item['name'] not in (*values, *_OTHER_WAYS)),
        *({'name': name, 'type': 'String', 'value': value}
          for name, value in values.items())]}


def is_outdated(cnxt: context.RequestContext, deployment_id: str,
                record: db_runs.Record) -> bool:
    """Tell whether a deployment's own user has a credential of the past."""
    if current(deployment_id, record):
        return True
    used = json.loads(cnxt.aws_creds or '{}').get('ec2Credentials', {})
    issued = dict(parse.parse_qsl(str(_signal_id(record)).partition('?')[2]))
    return ('Signature' in issued
            and used.get('access') == issued.get('AWSAccessKeyId')
            and used.get('signature') != issued['Signature'])
