# SPDX-License-Identifier: Apache-2.0

"""Rollouts go on while engines are stopped, killed, paused and cut off.

HEAT_FAULTS gives the least number of faults, and HEAT_FAULT_SEED their order.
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

import requests

from tests.outages import engines
from tests.outages import fleet

FAULTS = int(os.environ.get('HEAT_FAULTS', 8))
SEED = int(os.environ.get('HEAT_FAULT_SEED', 1))
# The longest is enough for a paused engine to be taken for dead.
LENGTHS = (0.1, 0.3, 1, engines.ENGINE_TIMEOUT + 4)
LONGEST_RECOVERY = 60
# Faults overlap recoveries, but let up for a stack that has stood this long.
LONGEST_HARASSMENT = 20


class Run(typing.NamedTuple):
    server: str
    action: str
    version: int
    exit_code: int = 0


class User:
    """One who takes one stack after another through a story.

    The story makes a request, and yields the status and the runs that must
    follow. It goes on once they have.
    """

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
        self.stacks_done = self.actions_done = self.longest_silence = 0

    def _stories(self):
        for version in itertools.count(1, 10):
            yield from self.story(version)

    @property
    def silence(self):
        return time.monotonic() - self._last_news

    def _note_progress(self):
        self.longest_silence = max(self.longest_silence, self.silence)
        self._last_news = time.monotonic()

    def ask(self):
        self._ending, self._due = next(self._steps)
        self._last_news = time.monotonic()

    def serve(self):
        """Play the servers until the stack ends, and check what they ran."""
        test, running = self._test, {}
        while self._status() != self._ending or self._due or running:
            for name, run in self._new_runs():
                if run.action != 'DELETE' and name in fleet.MEMBERS:
                    test.assertFalse(set(running) & set(fleet.MEMBERS),
                                     f'{self._stack} overran its batch')
                running[name] = run, self._take(name, run).exit_code
                self._note_progress()
            for name, (run, exit_code) in list(running.items()):
                if (self._random.random() < 0.5
                        and self._signal(run, exit_code)):
                    del running[name]
                    self._note_progress()
                    if not self._due:
                        self._last_news += self._planned_wait()
            test.assertLess(
                self.silence, LONGEST_HARASSMENT + LONGEST_RECOVERY,
                f'{self._stack} is stranded, and owes {self._due}: '
                f'{self._reason}')
            time.sleep(0.3)
        self._note_progress()
        self.actions_done += 1
        self.stacks_done += self._ending == 'DELETE_COMPLETE'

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
        response = self._test.api.get(self._stack,
                                      params={'resolve_outputs': False})
        if not response.ok:
            return 'IN_PROGRESS'  # for all that the user knows
        stack = response.json()['stack']
        if stack['stack_status_reason'] != self._reason:
            self._note_progress()  # such as the start of a rollback
        self._reason = stack['stack_status_reason']
        return stack['stack_status']

    def _new_runs(self):
        for name, host in self._hosts.items():
            try:
                runs = [] if name == self._dead else host.runs()
            except requests.HTTPError as error:
                self._test.expect(503, error.response)
                return
            for run in runs:
                if run.id not in self._seen:
                    self._seen.add(run.id)
                    yield name, run

    def _signal(self, run, exit_code):
        """Return False to retry. One that was answered is never sent again."""
        response = run.signal(exit_code)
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


class RandomFaultsTest(engines.EnginesTest):
    recovery = {'max_attempts': 100, 'time_to_report': 15}
    slow_check = 20  # a cut can swallow a wake-up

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

    def test_every_stack_ends_and_nothing_runs_twice(self):
        chance = random.Random(SEED)
        kinds = (self.kill, self.kill_all, self.stop, self.pause,
                 self.cut_database, self.cut_broker)
        users = [PlainUser(self, SEED), UserWithBudgets(self, SEED + 1)]
        serving, faults, deck = {}, collections.Counter(), []
        with futures.ThreadPoolExecutor(len(users)) as pool:
            while (faults.total() < FAULTS
                   or not all(user.stacks_done for user in users)):
                # Users ask only between faults, so each request is answered.
                for user in users:
                    self.until(lambda: user not in serving
                               or serving[user].done()
                               or user.silence < LONGEST_HARASSMENT)
                    if user not in serving or serving[user].done():
                        if user in serving:
                            serving[user].result()
                        user.ask()
                        serving[user] = pool.submit(user.serve)
                deck = deck or chance.sample(kinds, len(kinds))
                fault, engine = deck.pop(), chance.choice(self.engines)
                seconds = chance.choice(LENGTHS)
                time.sleep(chance.uniform(0, 1))
                fault(engine, seconds)
                engine.wait_until_healthy()
                faults[fault.__name__] += 1
        for served in serving.values():
            served.result()
        print(f'{faults.total()} faults {dict(faults)} in '
              f'{sum(user.actions_done for user in users)} stack actions. '
              'Longest that a stack stood still: '
              f'{max(user.longest_silence for user in users):.0f} s',
              file=sys.__stderr__)
