# SPDX-License-Identifier: Apache-2.0

from concurrent import futures
import contextlib
import os
import signal
import time
from unittest import mock

import requests
import sqlalchemy

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import waits
from tests.outages import engines
from tests.outages import fleet

OUTAGE_SECONDS = int(os.environ.get('HEAT_OUTAGE_SECONDS', 20))
SLOW = {'type': 'OS::Heat::TestResource',
        'properties': {'action_wait_secs': {'create': 600}}}


class RestartsTest(engines.EnginesTest):
    # With the pause in recording polls, a server is SILENT after 16 seconds.
    options = {'server_silent_after': 12}
    recovery = {'max_attempts': 1, 'time_to_report': 15}

    def new_fleet(self):
        servers = self.create(fleet.servers())
        self.hosts = {name: self.guest(servers, name)
                      for name in fleet.SERVERS}

    def out(self):
        """Return the runs that have not been answered, by server."""
        done = {run.id for run in self.answered}
        return {name: run for name, host in self.hosts.items()
                for run in host.runs() if run.id not in done}

    def roll_out(self, action, version, members_at_once, fault):
        """Suffer a fault while all wait, then answer each server once."""
        def all_waiting():
            runs = self.out()
            return len(runs) == 2 + members_at_once and runs
        before = self.until(all_waiting)
        fault()
        self.assertEqual({name: run.id for name, run in before.items()},
                         {name: run.id for name, run in self.out().items()})
        ran = []
        while len(ran) < len(fleet.SERVERS):
            runs = self.until(self.out)
            self.assertLessEqual(len(set(runs) & set(fleet.MEMBERS)),
                                 members_at_once)
            for name, run in runs.items():
                self.assertEqual((action, str(version)),
                                 (run.action, run.inputs['version']))
                self.expect(200, run.signal())
                self.answered.append(run)
                ran.append(name)
        self.settle(self.stack, f'{action}_COMPLETE', timeout=60)
        self.assertCountEqual(fleet.SERVERS, ran)
        self.assertEqual({}, self.out())
        if action != 'DELETE':
            self.assertEqual([], self.api.get(f'{self.stack}/events', params={
                'resource_status': 'FAILED', 'nested_depth': 2,
            }).json()['events'])

    def resumptions(self, stack):
        return [reason for reason in self.events(stack, stack.split('/')[2])
                if ' resumed after ' in reason]

    @contextlib.contextmanager
    def blocked(self, *hosts):
        """Keep whoever starts a run on those servers in the middle of it."""
        with self.engines[0].sql.begin() as connection:
            for host in hosts:
                connection.execute(sqlalchemy.text(
                    'UPDATE software_server SET name = name WHERE id = :id '
                    'AND project_id = :project'),
                    {'id': host.id, 'project': self.api.get_project_id()})
            yield

    def in_hand(self, host):
        """Start a stack, which an engine gets no further with than its run."""
        body = base.template(config=stacks.config(), run=stacks.deployment(
            signal_transport='URL_SIGNAL'))
        body['resources']['run']['properties']['server'] = host.id
        stack = self.create(body)
        self.reach(stack, 'run', 'CREATE_IN_PROGRESS')
        return stack

    def test_every_engine_is_killed_in_each_action(self):
        self.new_fleet()

        def kill():
            self.kill_workers(*self.engines)
        self.stack = self.create(**fleet.request(self.hosts, 1))
        self.roll_out('CREATE', 1, 1, kill)
        self.update(self.stack, **fleet.request(self.hosts, 2))
        self.roll_out('UPDATE', 2, 1, kill)
        self.delete(self.stack)
        self.roll_out('DELETE', 2, 3, kill)
        self.assertNotIn('Error deleting trust', self.logs())

    def test_work_in_hand_is_resumed_but_not_for_ever(self):
        lucky, unlucky = self.new_server(), self.new_server()
        with self.blocked(unlucky):
            with self.blocked(lucky):
                once, twice = self.in_hand(lucky), self.in_hand(unlucky)
                self.kill_workers(*self.engines)
            run = self.take(lucky, 'CREATE', 1)
            self.until(lambda: self.is_claimed(twice))
            self.kill_workers(*self.engines)
        self.assertIn('resumed too often', self.settle(twice, 'CREATE_FAILED'))
        self.expect(200, run.signal())
        self.settle(once, 'CREATE_COMPLETE')
        self.assertNothingNew(lucky)
        resumption, = self.resumptions(once)
        self.assertRegex(resumption, r'Stack CREATE resumed after engine \S+ '
                                     r'on heat-engine-\d went down')
        self.assertRegex(self.manage('supervisor'),
                         rf'RESUMED .*{once.split("/")[3]}')

    def is_claimed(self, stack):
        """Tell if a running worker has one of that stack's resources."""
        with self.engines[0].sql.connect() as connection:
            return connection.scalar(sqlalchemy.text(
                'SELECT COUNT(*) FROM resource JOIN engine_worker w ON w.id = '
                "engine_id WHERE stack_id = :id AND w.state = 'RUNNING'"),
                {'id': stack.split('/')[3]}) and self.resumptions(stack)

    def test_graceful_stops_are_quick_and_use_up_no_attempts(self):
        def restart():
            first, second = self.engines
            self.assertLess(first.stop(), 30)  # it would be killed at 60
            first.start(OS_DEFAULT__NUM_ENGINE_WORKERS=2)
            self.assertLess(second.stop(), 30)
            first.wait_for_new_workers(2)
            first.send(signal.SIGHUP)
            first.wait_for_new_workers(2)
            self.assertLess(first.stop(), 30)
            self.start(*self.engines)
        self.new_fleet()
        self.stack = self.create(**fleet.request(self.hosts, 1))
        self.roll_out('CREATE', 1, 1, restart)
        self.assertNotIn('went down', str(self.resumptions(self.stack)))

    def waiting(self, **resources):
        """Start a stack, and wait until its condition does."""
        stack = self.create(base.template(handle=waits.handle(), **resources))
        self.reach(stack, 'ready', 'CREATE_IN_PROGRESS')
        return stack, self.attribute(stack, 'handle', 'endpoint')

    def test_a_signal_is_acted_on_while_an_engine_drains(self):
        first, second = self.engines
        second.stop()
        stack, url = self.waiting(ready=waits.condition(), slow={
            **SLOW, 'properties': {'action_wait_secs': {'create': 25}}})
        self.start(second)
        first.begin_to_stop()
        self.expect(200, requests.post(url, json={}, timeout=60))
        self.reach(stack, 'ready', 'CREATE_COMPLETE')
        self.assertEqual([], self.resumptions(stack))
        self.settle(stack, 'CREATE_COMPLETE')
        self.until(lambda: not first.running())

    def test_a_stop_that_outlasts_its_limit_is_a_death(self):
        first, second = self.engines
        for engine in self.engines:
            engine.stop()
        first.start(OS_DEFAULT__GRACEFUL_SHUTDOWN_TIMEOUT=2)
        first.wait_for_new_workers()
        stack = self.create(base.template(slow=SLOW))
        self.reach(stack, 'slow', 'CREATE_IN_PROGRESS')
        second.start()
        first.stop()
        self.assertFalse(first.running())
        self.assertRegex(self.settle(stack, 'CREATE_FAILED'),
                         'went down .*"slow"')

    def test_what_cannot_be_resumed_fails_and_the_rest_goes_on(self):
        def started(body, name, **fields):
            stack = self.create(body, **fields)
            self.reach(stack, name, 'CREATE_IN_PROGRESS')
            return stack
        unsafe = started(base.template(slow=SLOW), 'slow')
        undone = started(self.body(), 'run', disable_rollback=False)
        run = self.take(self.guest(undone), 'CREATE', 1)
        hooked = self.create(
            base.template(value={'type': 'OS::Heat::None'}), environment={
                'resource_registry': {'resources': {
                    'value': {'hooks': 'post-create'}}}})
        self.until(lambda: 'paused' in str(self.events(hooked, 'value')))
        self.kill_workers(*self.engines)

        self.expect(200, run.signal(1))
        self.assertRegex(self.settle(unsafe, 'CREATE_FAILED'),
                         r'engine \S+ on heat-engine-\d .*resource "slow"')
        self.assertEqual('CREATE_FAILED',
                         self.resource(unsafe, 'slow')['resource_status'])
        self.settle(undone, 'ROLLBACK_COMPLETE')
        self.assertEqual('CREATE_IN_PROGRESS',
                         self.show(hooked)['stack_status'])
        self.expect(200, self.api.post(f'{hooked}/resources/value/signal',
                                       json={'unset_hook': 'post-create'}))
        self.settle(hooked, 'CREATE_COMPLETE')

    def as_new_owner(self, start):
        """Start a stack as a new user, and return both."""
        owner = self.neighbour(project_id=self.api.get_project_id())
        with mock.patch.object(self, 'api', owner):
            return owner.get_user_id(), start()

    def revoked(self, start):
        """Start a stack, and delete the trust that Heat has for it."""
        keystone = self.keystone()
        user, stack = self.as_new_owner(start)
        trust, = keystone.trusts.list(trustor_user=user)
        keystone.trusts.delete(trust)
        return stack

    def test_a_stack_whose_owner_has_left_fails_promptly(self):
        host = self.new_server()
        with self.blocked(host):
            user, disabled = self.as_new_owner(lambda: self.in_hand(host))
            self.keystone().users.update(user, enabled=False)
            stranded = disabled, self.revoked(lambda: self.in_hand(host))
            self.kill_workers(*self.engines)
        for stack in stranded:
            self.assertIn('no usable credentials',
                          self.settle(stack, 'CREATE_FAILED', timeout=60))
            self.delete(stack)
            self.settle(stack, 'DELETE_COMPLETE')

    def test_a_delete_cut_short_after_its_trust_has_gone_is_finished(self):
        stack = self.revoked(lambda: self.waiting(ready=waits.condition())[0])
        stack_id = stack.split('/')[3]
        # The moment is too short to hit with a kill.
        with self.engines[0].sql.begin() as connection:
            connection.execute(sqlalchemy.text(
                "UPDATE stack SET action = 'DELETE', status = 'COMPLETE' "
                'WHERE id = :id'), {'id': stack_id})
        self.kill_workers(*self.engines)
        self.until(lambda: self.show(stack)['deletion_time'], timeout=60)
        self.assertEqual('DELETE_COMPLETE', self.show(stack)['stack_status'])
        self.assertNotIn(f'Stack DELETE FAILED ({stack.split("/")[2]})',
                         self.logs())

    def test_a_scaling_group_keeps_its_place_and_a_condition_its_time(self):
        def body(version, **more):
            return base.template(
                server=base.SERVER, config=stacks.config(), **more, group={
                    'type': 'OS::Heat::AutoScalingGroup', 'properties': {
                        'min_size': 2, 'max_size': 2,
                        'resource': stacks.deployment(
                            version, signal_transport='URL_SIGNAL')}})
        self.stack = self.create(body(1))
        host = self.guest(self.stack)
        self.until(lambda: len(host.runs()) == 2)
        for run in host.runs():
            self.expect(200, run.signal())
            self.answered.append(run)
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.update(self.stack, body(2))
        timed, _url = self.waiting(ready=waits.condition(timeout=30))
        due = time.monotonic() + 30
        run = self.take(host, 'UPDATE', 2)

        # Never all at once, which would earn the servers more time.
        time.sleep(5)
        for engine in self.engines:
            engine.send(signal.SIGHUP)
            engine.wait_for_new_workers()
        self.assertNothingNew(host)
        self.expect(200, run.signal())
        self.answer(host, 'UPDATE', 2)
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertNothingNew(host)
        self.assertIn('0 of 1 received', self.settle(
            timed, 'CREATE_FAILED', max(due - time.monotonic(), 0) + 8))

    def test_a_paused_engine_stops_once_it_is_taken_for_dead(self):
        first, second = self.engines

        def pause():
            self.start(second)
            with first.paused() as worker:
                # Not by the API, whose calls the paused engine would swallow.
                self.until(lambda: not first.ids('RUNNING'))
            first.wait_for_new_workers()
            self.assertFalse(worker.is_running())
        self.new_fleet()
        second.stop()
        self.stack = self.create(**fleet.request(self.hosts, 1))
        self.roll_out('CREATE', 1, 1, pause)

    def reachability(self, host):
        return self.expect(200, self.api.get(f'/software_servers/{host.id}')
                           ).json()['software_server']['reachability']

    @contextlib.contextmanager
    def outage(self):
        """Outlast two waits' timeouts, and an idle server's right to be quiet.

        The caller brings the outage about and ends it.
        """
        servers = self.create(base.template(idle=base.SERVER,
                                            dead=base.SERVER))
        self.idle, dead = (self.guest(servers, name)
                           for name in ('idle', 'dead'))
        stack, url = self.waiting(
            ready=waits.condition(timeout=20),
            server=base.server(software_config_transport='POLL_SERVER_CFN'),
            other=base.server(software_config_transport='POLL_SERVER_HEAT'),
            config=stacks.config(), run=stacks.deployment(
                signal_transport='URL_SIGNAL', timeout=20))
        host = self.guest(stack)
        polls = host.poll, self.guest(stack, 'other').poll
        run = self.take(host, 'CREATE', 1)
        sends = run.signal, lambda: requests.post(url, json={}, timeout=60)
        workers = [engine.ids('RUNNING') for engine in self.engines]
        with self.engines[0].sql.begin() as connection:
            connection.execute(sqlalchemy.text(
                "UPDATE software_server SET last_poll_at = '2020-01-01' "
                'WHERE id = :id'), {'id': dead.id})
        self.idle.runs()
        yield (*sends, *polls)

        self.until(lambda: self.api.get(stack).ok)
        self.assertEqual(['ONLINE', 'SILENT'],
                         [self.reachability(each)
                          for each in (self.idle, dead)])
        time.sleep(3)  # for the deadlines to be applied, if they wrongly are
        self.assertEqual('ONLINE', self.reachability(self.idle))
        for send in sends:
            self.until(lambda: send().status_code != 503)
        self.settle(stack, 'CREATE_COMPLETE')
        self.assertEqual(workers,
                         [engine.ids('RUNNING') for engine in self.engines])

    def cut_off(self, service):
        with self.outage() as asks:
            ends = time.monotonic() + OUTAGE_SECONDS
            for engine in self.engines:
                getattr(engine, service).cut()
            with futures.ThreadPoolExecutor() as pool:
                for answer in pool.map(lambda ask: ask(), asks):
                    self.expect(503, answer)
            time.sleep(max(0, ends - time.monotonic()))
            for engine in self.engines:
                getattr(engine, service).mend()

    def test_the_database_is_away(self):
        self.cut_off('database')

    def test_the_broker_is_away(self):
        self.cut_off('broker')

    def test_the_api_is_away(self):
        with self.outage():
            self.cloud.process('heat-api').stop()
            time.sleep(OUTAGE_SECONDS)
            self.cloud.start('heat-api').wait_until_ready()
        self.until(lambda: self.reachability(self.idle) == 'SILENT', 30)
