# SPDX-License-Identifier: Apache-2.0

"""Signals that come from an earlier run of a deployment."""

import json
from typing import Any
from urllib import parse

from heat.common.i18n import _
from heat.db import physical_ids
from heat.engine.deployments import runs
from heat.engine import generations

REASON = _('it is from an earlier run of this deployment')


def signed_for_earlier(cnxt: Any, run: runs.Run) -> bool:
    """Tell whether the caller used an older URL of the same key pair."""
    used = json.loads(cnxt.aws_creds or '{}').get('ec2Credentials', {})
    url = str(run.inputs.get('deploy_signal_id'))
    issued = dict(parse.parse_qsl(url.partition('?')[2]))
    return ('Signature' in issued
            and used.get('access') == issued.get('AWSAccessKeyId')
            and used.get('signature') != issued['Signature'])


def report(run: runs.Run) -> None:
    """Add an event to the deployment's resource, if it has one."""
    for row in physical_ids.resources(run.cnxt, run.deployment.id):
        if loaded := generations.load(run.cnxt, row.id):
            loaded.resource._add_event('SIGNAL', row.status,
                                       _('Signal refused: %s') % REASON)
