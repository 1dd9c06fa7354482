# SPDX-License-Identifier: Apache-2.0

from heat.engine.resources.openstack.heat import wait_condition_handle
from heat.engine.wait_conditions import handle_signals
from heat.tests.deployments import test_waits
from heat.tests.deployments import waits


class WakeUpTest(test_waits.RestingTest):
    def wait_on(self, transport):
        """Start to wait, and return a mock of the look at the signals."""
        kind = wait_condition_handle.HeatWaitConditionHandle
        self.patchobject(kind, 'handle_create')
        self.patchobject(kind, 'get_reference_id', return_value='handle')
        look = self.patchobject(kind, 'get_status', return_value=[])
        self.create(waits.template(
            handle={**waits.HANDLE,
                    'properties': {'signal_transport': transport}},
            ready=waits.condition()))
        self.work()
        self.assertEnds('CREATE_IN_PROGRESS')
        look.return_value = ['SUCCESS']
        return look

    def test_it_looks_only_when_there_is_a_signal(self):
        self.wait_on('TOKEN_SIGNAL')
        self.supervise(after=30)
        self.assertEnds('CREATE_IN_PROGRESS')
        handle_signals.receive(self.service, self.load()['handle'],
                               {'details': {}})
        self.work()
        self.assertEnds('CREATE_COMPLETE')

    def test_its_timeout_needs_no_news_and_counts_from_the_start(self):
        self.wait_on('TOKEN_SIGNAL').return_value = []
        self.pass_time(40)
        handle_signals.receive(self.service, self.load()['handle'],
                               {'details': {}})
        self.work()
        self.supervise(after=21)
        self.assertEnds('CREATE_FAILED', 'WaitConditionTimeout')

    def test_swift_is_polled(self):
        self.wait_on('TEMP_URL_SIGNAL')
        self.supervise(after=10)
        self.assertEnds('CREATE_COMPLETE')

    def test_zaqar_is_polled(self):
        self.wait_on('ZAQAR_SIGNAL')
        self.supervise(after=10)
        self.assertEnds('CREATE_COMPLETE')
