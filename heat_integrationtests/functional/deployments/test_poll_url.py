# SPDX-License-Identifier: Apache-2.0

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import guest
from heat_integrationtests.functional.deployments import stacks


class PollUrlTest(stacks.StacksTest):
    def test_a_server_switches_in_place_and_its_url_dies_with_it(self):
        stack, old = self.created(self.body(1, {'server': base.server(
            software_config_transport='POLL_SERVER_CFN')}))
        switched = {'server': base.server(
            software_config_transport='POLL_URL')}
        self.update(stack, self.body(1, switched))
        self.settle(stack, 'UPDATE_COMPLETE')

        # The agent learns the new way by the old one.
        new = guest.Guest(old.id, old.metadata()['os-collect-config'],
                          self.verify_cert)
        self.assertEqual(old.metadata(), new.metadata())
        self.assertNothingNew(new)
        self.update(stack, self.body(2, switched))
        run = self.take(new, 'UPDATE', 2)
        self.assertEqual('SERVED', self.deployment(
            self.deployment_of(stack))['diagnosis']['code'])
        self.expect(200, run.signal())
        self.settle(stack, 'UPDATE_COMPLETE')

        self.delete(stack)
        self.settle(stack, 'DELETE_COMPLETE')
        self.assertRevoked(new)

    def test_a_server_with_no_user_suspends_and_resumes(self):
        self.new_server(software_config_transport='POLL_URL')
        for action in ('suspend', 'resume'):
            self.act(self.stack, action)
            self.settle(self.stack, f'{action.upper()}_COMPLETE')
