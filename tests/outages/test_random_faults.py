# SPDX-License-Identifier: Apache-2.0

"""Rollouts go on while engines are stopped, killed, paused and cut off.

Now and then all of Heat is down, or its APIs are. All along, another project
asks for runs that can never be stored.

HEAT_FAULTS gives the least number of faults, and HEAT_FAULT_SEED their order.
HEAT_FAULT_WAITING gives how many more deployments wait through them all.
"""

import collections
from concurrent import futures
import itertools
import os
import random
import signal
import sys
import time
import typing

from keystoneauth1 import exceptions
import requests
from testtools import content

from heat_integrationtests.functional.deployments import base
from heat_integrationtests.functional.deployments import stacks
from heat_integrationtests.functional.deployments import test_inventory
from tests.outages import engines
from tests.outages import fleet

FAULTS = int(os.environ.get('HEAT_FAULTS', 8))
SEED = int(os.environ.get('HEAT_FAULT_SEED', 1))
WAITING = int(os.environ.get('HEAT_FAULT_WAITING', 20))
# The longest is enough for a paused engine to be taken for dead.
LENGTHS = (0.1, 0.3, 1, engines.ENGINE_TIMEOUT + 4)
LONGEST_RECOVERY = 60
# Faults overlap recoveries, but let up for a stack that has stood this long.
LONGEST_HARASSMENT = 20
SILENT_AFTER = 21
# Long enough for Heat to count itself as down, with only its APIs away.
DOWNTIME = 20
NO_ANSWER = (requests.ConnectionError, exceptions.ConnectionError,
             requests.exceptions.ChunkedEncodingError)


class Run(typing.NamedTuple):
    server: str
    action: str
    version: int
    exit_code: int = 0


def get(api, path, **params):
    response = api.get(path, params=params)
    response.raise_for_status()
    return response.json()


class Rollout:
    def __init__(self, test, api, servers, **fields):
        self._api = api
        self._id = test.expect(200, api.post('/software_rollouts', json={
            'servers': servers, **fields})).json()['software_rollout']['id']
        self._path = f'/software_rollouts/{self._id}'
        test.addCleanup(api.post, f'{self._path}/cancel')

    def outcome(self):
        """Return its status, and then the code of each of its runs."""
        status = get(self._api, self._path)['software_rollout']['status']
        runs = get(self._api, '/software_runs', rollout_id=self._id)
        return status, *(run['code'] for run in runs['software_runs'][::-1])


class User:
    """One who takes one stack after another through a story.

    The story makes a request, and yields the status and the runs that must
    follow. It goes on once they have.
    """

    last_ending = 'DELETE_COMPLETE'

    def __init__(self, test, seed):
        self._test = test
        self._random = random.Random(seed)
        servers = test.create(fleet.servers())
        self._hosts = {name: test.guest(servers, name)
                       for name in fleet.SERVERS}
        self._dead = self._reason = None
        self._steps = self._stories()
        self._seen = set()
        self._last_news = time.monotonic()
        self.stories_done = self.actions_done = self.longest_silence = 0

    def _stories(self):
        for version in itertools.count(1, 10):
            yield from self.story(version)

    @property
    def silence(self):
        return time.monotonic() - self._last_news

    def _note_progress(self):
        self.longest_silence = max(self.longest_silence, self.silence)
        self._last_news = time.monotonic()

    def forgive_downtime(self):
        self._last_news = max(self._last_news, time.monotonic())

    def ask(self):
        # The poll also keeps idle servers from falling silent.
        self._test.assertEqual([], [name for name, _run in self._new_runs()])
        self._ending, self._due = next(self._steps)
        self._last_news = time.monotonic()

    def serve(self, patience=LONGEST_HARASSMENT + LONGEST_RECOVERY):
        """Play the servers until the stack ends, and check what they ran."""
        test, running = self._test, {}
        # A signal may have been stored, although its answer was lost.
        unsignalled = set()
        while self._status() != self._ending or self._due or running:
            for name, run in self._new_runs():
                if run.action != 'DELETE' and name in fleet.MEMBERS:
                    test.assertFalse(unsignalled & set(fleet.MEMBERS),
                                     f'{self._stack} overran its batch')
                running[name] = run, self._take(name, run).exit_code
                unsignalled.add(name)
                self._note_progress()
            for name, (run, exit_code) in list(running.items()):
                if self._random.random() >= 0.5:
                    continue
                unsignalled.discard(name)
                if self._signal(run, exit_code):
                    del running[name]
                    self._note_progress()
                    if not self._due:
                        self._last_news += self._planned_wait()
            test.assertLess(
                self.silence, patience,
                f'{self._stack} is stranded, and owes {self._due}: '
                f'{self._reason}')
            time.sleep(0.3)
        self._note_progress()
        self.actions_done += 1
        self.stories_done += self._ending == self.last_ending

    def _take(self, name, run):
        """Check that a run is due, and strike it off."""
        allowed = {(due.server, due.action, str(due.version)): due
                   for due in self._next_due(run)}
        key = name, run.action, run.inputs['version']
        self._test.assertIn(key, allowed,
                            f'{self._stack}: out of turn, or repeated')
        self._due.remove(allowed[key])
        return allowed[key]

    def _next_due(self, run):
        return self._due

    def _planned_wait(self):
        """Return how long the stack ought to wait after its last run."""
        return 0

    def _status(self):
        try:
            status, reason = self._look()
        except (*NO_ANSWER, requests.HTTPError):
            return 'IN_PROGRESS'  # for all that the user knows
        if reason != self._reason:
            self._note_progress()  # such as the start of a rollback
        self._reason = reason
        return status

    def _look(self):
        stack = get(self._test.api, self._stack,
                    resolve_outputs=False)['stack']
        return stack['stack_status'], stack['stack_status_reason']

    def _new_runs(self):
        for name, host in self._hosts.items():
            try:
                runs = [] if name == self._dead else host.runs()
            except NO_ANSWER:
                return
            except requests.HTTPError as error:
                self._test.expect(503, error.response)
                return
            for run in runs:
                if run.id not in self._seen:
                    self._seen.add(run.id)
                    yield name, run

    def _signal(self, run, exit_code):
        """Return False to retry. One that was answered is never sent again."""
        try:
            response = run.signal(exit_code)
        except NO_ANSWER:
            return False
        # An earlier try may have got through, and the run be over or gone.
        self._test.assertIn(response.status_code, (200, 404, 409, 503),
                            response.text)
        return response.status_code != 503


class PlainUser(User):
    def story(self, first):
        def everywhere(action, version):
            return f'{action}_COMPLETE', [Run(name, action, version)
                                          for name in fleet.SERVERS]
        self._stack = self._test.create(**fleet.request(self._hosts, first))
        yield everywhere('CREATE', first)
        for version in first + 1, first + 2:
            self._test.update(self._stack,
                              **fleet.request(self._hosts, version))
            yield everywhere('UPDATE', version)
        self._test.delete(self._stack)
        yield everywhere('DELETE', version)


class UserWithBudgets(User):
    """The canary is "c", "a" always fails, and "plain" is dead at first."""

    def story(self, old):
        test, new = self._test, old + 1
        self._dead = 'plain'
        self._stack = test.create(
            **fleet.request_with_budgets(self._hosts, old))
        yield 'CREATE_COMPLETE', [
            Run('c', 'CREATE', old), Run('a', 'CREATE', old, 1),
            Run('b', 'CREATE', old)]
        test.assertIn('2 servers were left behind', self._reason)

        test.update(self._stack, disable_rollback=False,
                    **fleet.request_with_budgets(self._hosts, new))
        yield 'ROLLBACK_COMPLETE', [
            Run('c', 'UPDATE', new), Run('a', 'CREATE', new, 1),
            Run('b', 'UPDATE', new, 1),  # one failure too many
            Run('c', 'UPDATE', old), Run('a', 'CREATE', old, 1),
            Run('b', 'UPDATE', old)]

        self._dead = None
        yield 'UPDATE_COMPLETE', [Run('plain', 'CREATE', old)]
        caught_up = test.history(server_id=self._hosts['plain'].id)[0]
        test.assertEqual('heat', caught_up['started_by'])

        test.delete(self._stack)
        yield 'DELETE_COMPLETE', [Run(name, 'DELETE', old)
                                  for name in (*fleet.MEMBERS, 'plain')]

    def _next_due(self, run):
        return self._due if run.action == 'DELETE' else self._due[:1]

    def _planned_wait(self):
        return fleet.DELIVERY_TIMEOUT * (self._ending == 'CREATE_COMPLETE')


class UserWithNeighbour(User):
    """Rollouts and time limits go on, beside rollouts that always fail."""

    last_ending = [('FAILED', 'REFUSED'), ('COMPLETE', 'SIGNAL', 'SIGNAL'),
                   ('FAILED', 'DELIVERY_TIMEOUT')]

    def __init__(self, test, seed):
        super().__init__(test, seed)
        self._dead = 'plain'
        self._stack = 'A rollout'
        self._script = test.new_config(inputs=[{'name': 'version'}])
        self._neighbour = test.neighbour()
        # Quotes double in JSON, and again in SQL.
        self._huge = test.new_config(self._neighbour, config='"' * 500000)
        self._full = self._fill_a_server()

    def _fill_a_server(self):
        test, api = self._test, self._neighbour
        server_id = test.expect(200, api.post('/software_servers', json={
            'name': 'full'})).json()['software_server']['id']
        test.addCleanup(api.delete, f'/software_servers/{server_id}')
        while (response := api.post('/software_deployments', json={
                'server_id': server_id, 'config_id': self._huge,
                'signal_transport': 'URL_SIGNAL'})).ok:
            test.addCleanup(api.delete, '/software_deployments/{id}'.format(
                **response.json()['software_deployment']))
        test.expect(413, response)
        return server_id

    def story(self, version):
        def start(*names, **fields):
            return Rollout(
                self._test, self._test.api,
                [self._hosts[name].id for name in names], **fields,
                config_id=self._script, input_values={'version': str(version)})
        self._rollouts = [
            Rollout(self._test, self._neighbour, [self._full],
                    config_id=self._huge),
            start('a', 'b', max_parallel=1),
            start(self._dead, delivery_timeout=1)]
        yield self.last_ending, [Run(name, 'CREATE', version) for name in 'ab']

    def _look(self):
        outcomes = [rollout.outcome() for rollout in self._rollouts]
        return outcomes, outcomes


class RandomFaultsTest(engines.EnginesTest, test_inventory.InventoryTest):
    recovery = {'max_attempts': 100, 'time_to_report': 15}
    wait_check_interval = 20  # a kill can swallow the news of a stack's end

    @staticmethod
    def start(*stopped):
        for engine in stopped:
            engine.start(OS_DEFAULT__SERVER_SILENT_AFTER=SILENT_AFTER)
        for engine in stopped:
            engine.wait_for_new_workers()

    def kill(self, engine, seconds):
        self.kill_workers(engine)

    def kill_all(self, engine, seconds):
        self.kill_workers(*self.engines)

    def stop(self, engine, seconds):
        engine.send(signal.SIGHUP)
        engine.wait_for_new_workers()

    def pause(self, engine, seconds):
        with engine.paused():
            time.sleep(seconds)

    def cut_database(self, engine, seconds):
        self.cut(engine.database, seconds)

    def cut_broker(self, engine, seconds):
        self.cut(engine.broker, seconds)

    def cut(self, connections, seconds):
        connections.cut()
        time.sleep(seconds)
        connections.mend()

    def apis_down(self, engine, seconds):
        self.go_down()

    def all_down(self, engine, seconds):
        self.go_down(*self.engines)

    def go_down(self, *stopped):
        """Heat's downtime must not be held against servers that are well."""
        busy, queued, idle = hosts = self.bystanders
        for host in hosts:
            self.until(lambda: host.poll(exact=True).ok)
        # A poll can be recorded up to a third of the period late.
        silent_at = time.monotonic() + SILENT_AFTER * 4 / 3 + 1
        rollout = Rollout(self, self.api, [busy.id, queued.id], max_parallel=1,
                          config_id=self.new_config(), skip_silent=True,
                          heartbeat_timeout=DOWNTIME // 2)
        run = self.next_run(busy)
        try:
            self.cloud.process('heat-api').stop()
            for engine in stopped:
                engine.kill()
            time.sleep(DOWNTIME)
        finally:
            api = self.cloud.start('heat-api')
            self.start(*stopped)
            api.wait_until_ready()
        for user in self.users:
            user.forgive_downtime()

        # Agents take a while to try again.
        time.sleep(max(2, silent_at - time.monotonic()))
        self.assertEqual('ONLINE', get(self.api, f'/software_servers/{idle.id}'
                                       )['software_server']['reachability'])
        self.expect(200, run.signal())
        self.until(lambda: self.history(server_id=queued.id)[0]['state']
                   != 'QUEUED')
        for run in queued.runs():
            self.expect(200, run.signal())
        self.until(lambda: rollout.outcome()[0] != 'IN_PROGRESS')
        self.assertEqual(('COMPLETE', 'SIGNAL', 'SIGNAL'), rollout.outcome())

    def quick_faults(self):
        return [self.kill, self.kill_all, self.stop, self.pause,
                self.cut_database, self.cut_broker]

    def faults(self, chance):
        """Yield each kind in turn, but the slow ones in one round of five."""
        quick = self.quick_faults()
        for number in itertools.count():
            kinds = quick + [self.apis_down, self.all_down] * (number % 5 == 0)
            yield from chance.sample(kinds, len(kinds))

    def crowd(self):
        """Start groups that wait. Return them, and their runs by server."""
        hosts = [self.register() for _ in range(WAITING // 10)]
        body = base.template(config=stacks.config(), group={
            'type': 'OS::Heat::SoftwareDeploymentGroup', 'properties': {
                'config': {'get_resource': 'config'},
                'input_values': {'version': '1'},
                'signal_transport': 'URL_SIGNAL',
                'servers': {host.id: host.id for host in hosts}}})
        groups = []
        for _ in range(10):
            groups.append(self.create(body, timeout_mins=600))
            self.until(lambda: all(len(host.runs()) == len(groups)
                                   for host in hosts))
        return groups, {host: host.runs() for host in hosts}

    def release(self, groups, waiting):
        for host, runs in waiting.items():
            self.assertCountEqual([run.id for run in runs],
                                  [run.id for run in host.runs()])
            for run in runs:
                self.until(lambda: run.signal().status_code == 200)
        for stack in groups:
            self.settle(stack, 'CREATE_COMPLETE')
            # Left to the clean-up, they would outlast its wait for them.
            self.delete(stack)
            self.settle(stack, 'DELETE_COMPLETE')

    def test_every_stack_ends_and_nothing_runs_twice(self):
        steps = []
        self.addOnException(lambda _error: self.addDetail(
            'steps', content.text_content('\n'.join(steps))))
        servers = self.create(fleet.servers())
        self.bystanders = [self.guest(servers, name) for name in fleet.MEMBERS]
        users = self.users = [
            kind(self, SEED + number) for number, kind
            in enumerate([PlainUser, UserWithBudgets, UserWithNeighbour])]
        # With no fault to blame, there is no excuse for a stall.
        users[-1].ask()
        users[-1].serve(patience=15)
        crowd = self.crowd()

        chance = random.Random(SEED)
        serving, faults = {}, collections.Counter()
        deck = self.faults(chance)
        with futures.ThreadPoolExecutor(len(users)) as pool:
            while (faults.total() < FAULTS
                   or not all(user.stories_done for user in users)):
                # Users ask only between faults, so each request is answered.
                for user in users:
                    self.until(lambda: user not in serving
                               or serving[user].done()
                               or user.silence < LONGEST_HARASSMENT)
                    if user not in serving or serving[user].done():
                        if user in serving:
                            serving[user].result()
                        steps.append(f'    {type(user).__name__} asks')
                        user.ask()
                        serving[user] = pool.submit(user.serve)
                fault, engine = next(deck), chance.choice(self.engines)
                seconds = chance.choice(LENGTHS)
                time.sleep(chance.uniform(0, 1))
                steps.append(f'{time.strftime("%X")} {fault.__name__} '
                             f'{engine.name} {seconds}')
                fault(engine, seconds)
                engine.wait_until_healthy()
                faults[fault.__name__] += 1
        for served in serving.values():
            served.result()
        self.release(*crowd)
        print(f'{faults.total()} faults {dict(faults)} in '
              f'{sum(user.actions_done for user in users)} actions. '
              'Longest that a stack or rollout stood still: '
              f'{max(user.longest_silence for user in users):.0f} s',
              file=sys.__stderr__)
