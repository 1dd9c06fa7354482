# SPDX-License-Identifier: Apache-2.0

import random

from oslo_config import cfg

from heat.common import exception
from heat.engine.deployments import debts
from heat.engine.guests import holds
from heat.tests import common
from heat.tests.deployments import base
from heat.tests import utils


class HeldServersTest(base.EngineTest):
    scenarios = [('plain', {'encrypted': False}),
                 ('encrypted', {'encrypted': True})]

    def test_only_its_own_project_holds_a_server(self):
        cfg.CONF.set_override('encrypt_parameters_and_properties',
                              self.encrypted)
        ids = [self.make_server(no_new_deployments=value).resource_id
               for value in ('true', 'false', None)]
        self.assertEqual({ids[0]}, holds.held_servers(self.ctx, ids + [None]))
        self.assertEqual(set(), holds.held_servers(
            utils.dummy_context(tenant_id='another'), ids))
        self.assertRefused(exception.ServerHeld, self.make_deployment,
                           server_id=ids[0])


class RaceTest(base.EngineTest):
    def test_a_hold_that_comes_after_the_check_defers_the_run(self):
        server = self.make_server(no_new_deployments=True)
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {
                'type': 'OS::Heat::SoftwareDeployment',
                'properties': {'server': server.resource_id,
                               'signal_transport': 'NO_SIGNAL'}}}})
        run, direct = stack['run'], self.engine.software_config
        self.patchobject(run, '_is_held', return_value=False)
        for name in ('create_software_config', 'delete_software_config',
                     'create_software_deployment'):
            self.patchobject(run.rpc_client(), name,
                             side_effect=getattr(direct, name))
        stack.create()
        self.assertEqual(('COMPLETE', None), (run.status, run.resource_id))
        self.assertEqual('CREATE', run.FnGetAtt('deploy_deferred'))
        self.assertEqual([], direct.list_software_configs(self.ctx))


class PutOffTest(common.HeatTestCase):
    def test_what_is_shown_is_what_the_release_runs(self):
        rng = random.Random(5)
        for _ in range(500):
            triggers = rng.sample(['CREATE', 'UPDATE'], rng.randint(1, 2))
            debt = rng.choice([
                debts.Debt('CREATE'), debts.Debt(None, settled='a'),
                debts.Debt(triggers[0], issued='a', config_id='c')])
            last = debts.LastRun('c', triggers[0], 'IN_PROGRESS')
            for _ in range(rng.randint(1, 4)):
                wanted = rng.choice('ab')
                debt = debt.given(last).put_off(wanted, triggers)
                if rng.random() < 0.3:
                    last = debts.LastRun('c', triggers[0], 'COMPLETE')
            debt = debt.given(last)
            self.assertEqual(debt.owed(wanted, triggers), debt.to_come)
            self.assertFalse(debt.is_under_way(wanted, last))
