# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_rollouts

MASK = '******'


class AuditTest(stacks.StacksTest, test_rollouts.Rollouts):
    def audit(self, run, api=None):
        shown = self.expect(200, (api or self.api).get(
            f'/software_runs/{run["id"]}')).json()['software_run']
        return shown['config'], shown['input_values']

    def test_what_ran_outlives_its_stack_and_holds_no_secret(self):
        body = self.body(extra={'config': stacks.config(
            {'list_join': [' ', ['login', {'get_param': 'word'}]]},
            inputs=[{'name': 'version'}, {'name': 'port', 'default': '80'},
                    {'name': 'pin', 'default': '12', 'secret': True}])})
        body['parameters'] = {'word': {'type': 'string', 'hidden': True,
                                       'default': 'marigold'}}
        stack, host = self.created(body)
        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        run, = self.history(server_id=host.id)
        self.assertEqual(self.conf.username, run['started_by_name'])
        self.assertEqual(
            (f'login {MASK}', {'version': '1', 'port': '80', 'pin': MASK}),
            self.audit(run))
        reader = self.neighbour('reader', self.api.get_project_id())
        self.assertEqual(
            (MASK, dict.fromkeys(('version', 'port', 'pin'), MASK)),
            self.audit(run, reader))

    def test_a_rollout_keeps_only_names_unless_it_is_asked(self):
        stack = self.create(base.template(server=base.SERVER))
        host, config_id = self.guest(stack), self.new_config(config='uptime')
        for keep, kept in ((False, MASK), (True, 'plain')):
            path = self.start([host], config_id=config_id, secret_inputs=['b'],
                              input_values={'a': 'plain', 'b': 'marigold'},
                              keep_input_values=keep)
            self.answered.append(run := self.next_run(host, *self.answered))
            self.expect(200, run.signal())
            self.ended(path, 'COMPLETE')
            run, = self.runs(path)
            self.expect(204, self.api.delete(path))
            self.assertEqual(('uptime', {'a': kept, 'b': MASK}),
                             self.audit(run))
            self.assertEqual(self.conf.username, run['started_by_name'])
