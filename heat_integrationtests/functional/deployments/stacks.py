# SPDX-License-Identifier: Apache-2.0

"""A stack of servers and one deployment, which tests change and answer."""

import contextlib
import json

from keystoneauth1 import exceptions
import requests

from heat_integrationtests.functional.deployments import base

ALL = ['CREATE', 'UPDATE', 'DELETE']


def config(script='true', **properties):
    return {'type': 'OS::Heat::SoftwareConfig', 'properties': {
        'group': 'script', 'config': script, 'inputs': [{'name': 'version'}],
        'outputs': [{'name': 'out'}], **properties}}


def deployment(version=1, on='server', kind='SoftwareDeployment',
               **properties):
    if isinstance(on, str):
        properties['server'] = {'get_resource': on}
    else:
        properties['servers'] = {name: {'get_resource': name} for name in on}
    return {'type': f'OS::Heat::{kind}', 'properties': {
        'config': {'get_resource': 'config'},
        'input_values': {'version': str(version)}, **properties}}


def group(version, on, kind='SoftwareDeploymentGroup', **properties):
    return deployment(version, on, kind, **properties)


def two_deep(**resources):
    """Return a request that has these in the stack "inner" of "outer"."""
    return {'body': base.template(outer={'type': 'outer.yaml'}), 'files': {
        'outer.yaml': json.dumps(base.template(inner={'type': 'deep.yaml'})),
        'deep.yaml': json.dumps(base.template(**resources))}}


class StacksTest(base.DeploymentsTest):
    transport = 'URL_SIGNAL'

    def setUp(self):
        super().setUp()
        self.answered = []

    def require_convergence(self):
        if not self.conf.convergence_engine_enabled:
            self.skipTest('Only convergence takes an update during another.')

    def body(self, version=1, extra=None, **properties):
        properties.setdefault('signal_transport', self.transport)
        return base.template(**{
            'server': base.SERVER, 'config': config(),
            'run': deployment(version, **properties), **(extra or {})})

    def take(self, host, action, version):
        """Wait for a server's next run, and check which it is."""
        run = self.next_run(host, *self.answered)
        self.answered.append(run)
        self.assertEqual((action, str(version)),
                         (run.action, run.inputs['version']))
        return run

    def answer(self, host, action, version, code=0):
        run = self.take(host, action, version)
        self.expect(200, run.signal(code, deploy_stdout=f'ran {version}'))
        return run

    def answer_all(self, stack, status, *hosts):
        """Answer until the stack ends; return the actions of each server."""
        ran = {host: [] for host in hosts}

        def ended():
            known = {run.id for run in self.answered}
            for host in hosts:
                # A server that has been deleted can no longer poll.
                with contextlib.suppress(requests.HTTPError,
                                         exceptions.ClientException):
                    for run in host.runs():
                        if run.id not in known:
                            self.answered.append(run)
                            ran[host].append(run.action)
                            run.signal()
            return self.show(stack)['stack_status'] == status
        self.until(ended)
        return list(ran.values())

    def assertNothingNew(self, host):
        self.assertEqual(set(), {run.id for run in host.runs()}
                         - {run.id for run in self.answered})

    def created(self, body=None, **properties):
        """Return a stack that has run version 1, and its server."""
        stack = self.create(body or self.body(**properties))
        host = self.guest(stack)
        self.answer(host, 'CREATE', 1)
        self.settle(stack, 'CREATE_COMPLETE')
        return stack, host
