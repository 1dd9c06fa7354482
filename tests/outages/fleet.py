# SPDX-License-Identifier: Apache-2.0

"""A stack with each kind of wait, and the servers that it deploys to."""

import json

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks

MEMBERS = 'abc'
SERVERS = (*MEMBERS, 'plain', 'inner')
# Longer than any fault keeps a living server from its run.
DELIVERY_TIMEOUT = 30


def servers():
    return base.template(**dict.fromkeys(SERVERS, base.SERVER))


def _run(version, **properties):
    return {'config': {'get_resource': 'config'}, 'actions': stacks.ALL,
            'input_values': {'version': version},
            'signal_transport': 'URL_SIGNAL', **properties}


def request(hosts, version):
    """One deployment, one in a nested stack, and a group in batches of one."""
    def deployment(server, version):
        return {'type': 'OS::Heat::SoftwareDeployment',
                'properties': _run(version, server=hosts[server].id)}
    inner = {**base.template(
        config=stacks.config(),
        run=deployment('inner', {'get_param': 'version'})),
        'parameters': {'version': {'type': 'string'}}}
    one = {'max_batch_size': 1}
    return {'files': {'inner.yaml': json.dumps(inner)}, 'body': base.template(
        config=stacks.config(), plain=deployment('plain', str(version)),
        inner={'type': 'inner.yaml', 'properties': {'version': str(version)}},
        group={'type': 'OS::Heat::SoftwareDeploymentGroup',
               'update_policy': {'batch_create': one, 'rolling_update': one},
               'properties': _run(str(version), servers={
                   name: hosts[name].id for name in MEMBERS})})}


def request_with_budgets(hosts, version):
    """A group, two deep, that bears one failure and one dead server."""
    return stacks.two_deep(config=stacks.config(), group={
        'type': 'OS::Heat::SoftwareDeploymentGroup',
        'update_policy': {'rolling_update': {'first': ['c'],
                                             'batch_sizes': [1]}},
        'properties': _run(
            str(version), max_failures=1, max_unreachable=1,
            servers={name: hosts[name].id for name in (*MEMBERS, 'plain')},
            on_unreachable='defer', delivery_timeout=DELIVERY_TIMEOUT,
            catch_up='automatic')})
