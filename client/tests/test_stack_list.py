# SPDX-License-Identifier: Apache-2.0

from heat_signals_client.commands import stack_list
from tests import base

TOP = '/stacks/top/1'
GROUP = '/stacks/group/2'


class StackListTest(base.CommandTest):
    command = stack_list.StackList

    def setUp(self):
        super().setUp()
        self.resources = []
        self.statuses = iter(())
        self.heat.pages = {'/stacks/top': self.stack, '/stacks/1': self.stack,
                           f'{TOP}/resources': self.listing}

    def stack(self, query):
        return {'stack': {
            'id': '1', 'stack_name': 'top', 'stack_status_reason': 'No\x07',
            'stack_status': next(self.statuses, 'CREATE_COMPLETE')}}

    def listing(self, query):
        return {'resources': self.resources}

    def add(self, stack, name, kind, nested=None, **attributes):
        links = {'self': f'{stack}/resources/{name}', 'stack': stack,
                 'nested': nested}
        resource = {
            'resource_name': name, 'resource_type': kind,
            'resource_status': 'CREATE_COMPLETE',
            'physical_resource_id': name,
            'links': [{'rel': rel, 'href': f'http://127.0.0.1/v1/p{path}'}
                      for rel, path in links.items() if path]}
        self.resources.append(resource)

        def show(query):
            shown = self.heat.deployments.get(name, attributes)
            asked = {key: attributes.get(key) for key in query and (
                'deploy_server_id', 'deploy_held', 'deploy_deferred',
                'deploy_deferred_because')}
            return {'resource': {'attributes': {**shown, **asked}}}
        self.heat.pages[links['self']] = show

    def reads(self, name):
        return sum(path.endswith(f'/resources/{name}')
                   for _, path, _ in self.heat.requests)

    def deploy(self, stack, name, kind='My::Step', **attributes):
        self.add(stack, name, kind, deploy_server_id='s', deploy_held=False,
                 **attributes)
        self.heat.deployments[name] = {
            'id': name, 'server_id': 's', 'action': 'CREATE',
            'status': 'IN_PROGRESS',
            'diagnosis': {'code': 'SERVED', 'last_poll_at': '0'}}
        return self.heat.deployments[name]

    def test_nested_mapped_and_held(self):
        self.add(TOP, 'first', 'OS::Nova::Server')
        self.add(TOP, 'second', 'OS::Nova::Server')
        self.add(TOP, 'step', 'OS::Heat::SoftwareDeploymentGroup', GROUP)
        self.deploy(GROUP, '10')
        self.add(GROUP, '9', 'OS::Heat::SoftwareDeployment', deploy_held=True,
                 deploy_server_id='t', deploy_deferred='CREATE',
                 deploy_deferred_because='HELD')
        self.assertEqual(0, self.openstack('top', '-f', 'json'))
        self.assertEqual(
            [['step/9', 't', 'NOT_RUN', True, 'CREATE', None, None, None,
              'HELD'],
             ['step/10', 's', 'CREATE_IN_PROGRESS', False, None, '0',
              'SERVED', None, None]],
            [list(row.values()) for row in self.printed()])
        self.assertEqual(0, self.reads('second'))

    def test_a_deferred_run_is_shown_and_not_an_older_one(self):
        for cause in ('HELD', 'WOULD_REPLACE', 'NOT_REACHED', 'UNREACHABLE',
                      'FAILURE_TOLERATED', 'TIMED_OUT'):
            self.deploy(
                TOP, cause, deploy_deferred='UPDATE',
                deploy_deferred_because=cause).update(status='COMPLETE')
        for cause in ('FAILURE_TOLERATED', 'TIMED_OUT'):
            self.heat.deployments[cause].update(action='UPDATE',
                                                status='FAILED')
        self.openstack('top', '-f', 'json')
        self.assertEqual(
            {'HELD': 'UPDATE_DEFERRED', 'WOULD_REPLACE': 'UPDATE_DEFERRED',
             'NOT_REACHED': 'UPDATE_DEFERRED', 'TIMED_OUT': 'UPDATE_FAILED',
             'UNREACHABLE': 'UPDATE_DEFERRED',
             'FAILURE_TOLERATED': 'UPDATE_FAILED'},
            {row['resource']: row['status'] for row in self.printed()})

    def test_a_resource_that_heat_cannot_show(self):
        self.deploy(TOP, 'odd', 'OS::Heat::SoftwareDeployment')
        del self.heat.pages[f'{TOP}/resources/odd']
        self.assertEqual(0, self.openstack('top', '-f', 'json'))
        row, = self.printed()
        self.assertEqual(('s', 'SERVED', None),
                         (row['server_id'], row['diagnosis'], row['held']))

    def test_watch_shows_changes_but_not_polls(self):
        deployment = self.deploy(TOP, 'step')

        def history():
            yield 'CREATE_COMPLETE'  # the update has yet to show
            yield 'UPDATE_IN_PROGRESS'
            deployment['diagnosis']['last_poll_at'] = '1'
            yield 'UPDATE_IN_PROGRESS'
            deployment['status'] = 'FAILED'
            yield from ['UPDATE_FAILED'] * 2
        self.statuses = history()
        self.assertEqual(1, self.openstack('top', '--watch', '-f', 'value',
                                           '-c', 'status'))
        self.assertEqual('CREATE_IN_PROGRESS\nCREATE_FAILED\n',
                         self.text())
        self.assertEqual('UPDATE_FAILED: No\\x07\n', self.log.output)

    def test_watch_shows_each_progress_note(self):
        deployment = self.deploy(TOP, 'step')

        def history():
            for deployment['progress'] in ('one', 'one', 'two\x07'):
                yield 'CREATE_IN_PROGRESS'
            deployment['progress'] = 'done'
        self.statuses = history()
        self.assertEqual(0, self.openstack('top', '--watch', '-f', 'value',
                                           '-c', 'progress'))
        self.assertEqual('one\ntwo\\x07\ndone\n', self.text())

    def test_watch_does_not_keep_reading_what_is_done(self):
        self.deploy(TOP, 'step')['status'] = 'COMPLETE'
        self.statuses = iter(['CREATE_IN_PROGRESS'] * 20)
        self.assertEqual(0, self.openstack('top', '--watch'))
        self.assertEqual(3, self.reads('step'))  # its type, first and last
