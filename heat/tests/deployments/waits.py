# SPDX-License-Identifier: Apache-2.0

import json

from heat.engine import rsrc_defn
from heat.engine import scheduler
from heat.engine import stk_defn
from heat.tests.deployments import base
from heat.tests import utils

HANDLE = {'type': 'OS::Heat::WaitConditionHandle'}
AWS_HANDLE = {'type': 'AWS::CloudFormation::WaitConditionHandle'}


def template(**resources):
    return {'heat_template_version': 'wallaby', 'resources': resources}


def condition(**properties):
    return {'type': 'OS::Heat::WaitCondition', 'properties': {
        'handle': {'get_resource': 'handle'}, 'timeout': 60, **properties}}


def aws_condition(**properties):
    return {'type': 'AWS::CloudFormation::WaitCondition', 'properties': {
        'Handle': {'get_resource': 'handle'}, 'Timeout': 60, **properties}}


class WaitTest(base.EngineTest):
    """A created handle, and conditions that a test steps itself."""

    def setUp(self):
        super().setUp()
        self.stub_auth()
        self.patch('heat.engine.clients.os.heat_plugin.HeatClientPlugin.'
                   'url_for', return_value='http://heat.invalid/v1')

    def make_handle(self, handle=HANDLE, **others):
        self.stack = utils.parse_stack(template(handle=handle, **others))
        self.handle = self.stack['handle']
        self.make('handle')
        return self.handle

    def make(self, name):
        scheduler.TaskRunner(self.stack[name].create)()
        stk_defn.update_resource_data(self.stack.defn, name,
                                      self.stack[name].node_data())

    def begin(self, name='ready', **changes):
        """Start to create a condition, or to change its properties."""
        resource = self.stack[name]
        if changes:
            self.task = scheduler.TaskRunner(
                resource.update, rsrc_defn.ResourceDefinition(
                    name, resource.type(),
                    {**resource.properties.data, **changes}))
        else:
            self.task = scheduler.TaskRunner(resource.create)
        self.task.start()

    def finishes(self):
        return any(self.task.step() for _step in range(3))

    def signal(self, *ids, **fields):
        for id_ in ids:
            self.handle.handle_signal({'id': id_, **fields})

    def data(self, name='ready'):
        return json.loads(self.stack[name].FnGetAtt('data'))
