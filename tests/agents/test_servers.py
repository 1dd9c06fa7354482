# SPDX-License-Identifier: Apache-2.0

"""The ``openstack software server`` commands, with the real agents."""

import json

from heat_integrationtests.functional.deployments import base as api
from heat_integrationtests.functional.deployments import stacks
from tests.agents import machines


class ServersTest(machines.MachineTest):
    def test_a_hold_alone_frees_an_update_of_an_autoscaling_group(self):
        member = self.body()
        member['resources']['run']['properties']['input_values'] = {
            'version': {'get_param': 'version'}}
        member['parameters'] = {'version': {'type': 'string'}}
        member['resources']['config'] = stacks.config(
            '#!/bin/sh\necho $version')
        files = {'member.yaml': json.dumps(member)}

        def body(version):
            return api.template(fleet={
                'type': 'OS::Heat::AutoScalingGroup', 'properties': {
                    'min_size': 2, 'max_size': 2,
                    'rolling_updates': {'max_batch_size': 1},
                    'resource': {'type': 'member.yaml',
                                 'properties': {'version': version}}}})

        def listed(**filters):
            return self.api.get('/software_servers', params={
                'stack_id': stack_id, **filters}).json()['software_servers']

        def installed(server):
            latest = self.history(server_id=server['id'], state='SUCCEEDED')[0]
            run = self.api.get(f'/software_runs/{latest["id"]}').json()
            return run['software_run']['output_values']['deploy_stdout']

        stack = self.create(body('1'), files=files)
        stack_name, stack_id = stack.split('/')[2:]
        self.until(lambda: len(listed()) == 2)
        dead, live = listed()
        group = self.nested(stack, 'fleet')
        agents = [self.agent(self.guest(self.nested(
            group, server['resource_path'].split('/')[1])))
            for server in (dead, live)]
        self.settle(stack, 'CREATE_COMPLETE')

        agents[0].stop()
        self.update(stack, body('2'), files=files)
        self.until(lambda: self.history(server_id=dead['id'],
                                        state='PUBLISHED'))
        path = f'{stack_name}/{dead["resource_path"]}'
        self.assertRegex(path, r'/fleet/\w+/server\Z')
        self.openstack(f'software server hold {path} --reason dead')
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual(['1\n', '2\n'], [installed(dead), installed(live)])
        self.assertEqual(f'{path}\n', self.openstack(
            f'software server list --stack {stack_name} --behind --held '
            f'-f value -c path'))
        self.assertEqual(['UPDATE_COMPLETE', 'UPDATE_DEFERRED'], sorted(
            self.openstack(f'stack deployment list {stack_name} -f value '
                           f'-c status').split()))
        self.assertEqual('NOT_SERVED\n', self.openstack(
            f'software deployment diagnose {path.removesuffix("server")}run '
            f'-f value -c code'))

        self.openstack(f'software server release {path}')
        self.update(stack, body('2'), files=files)
        agents[0].start()
        self.settle(stack, 'UPDATE_COMPLETE')
        self.assertEqual('2\n', installed(dead))
        self.assertEqual([], listed(behind=True))
        self.assertEqual(2, len(self.history(server_id=live['id'])))
