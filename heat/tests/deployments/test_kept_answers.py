# SPDX-License-Identifier: Apache-2.0

import collections
import random
import time
import unittest
from unittest import mock

import oslo_messaging

from heat.api.guest import answers
from heat.api.guest import polls
from heat.common import exception
from heat.rpc import software as rpc

MEGABYTE = 1024 * 1024


class Cloud:
    """Engines, and API processes whose calls are late, lost and overtaken."""

    def __init__(self, rng):
        self.rng, self.now = rng, 1000.0
        self.tokens = dict.fromkeys('abcd', 0)
        # For each server, when each of its states began: (token, version).
        self.states = {name: [(0.0, (0, 0))] for name in self.tokens}
        self.log, self.under_way = [], []
        self.apis = [answers.Answers(rng.choice([2500, MEGABYTE]))
                     for _api in range(2)]
        self.asking = set()
        self.unreported = collections.defaultdict(set)
        self.served = 0

    def change(self):
        name = self.rng.choice('abcd')
        self.tokens[name] += self.rng.random() < 0.3
        self.states[name].append((self.now,
                                  (self.tokens[name], len(self.log) + 1)))
        self.log.append(name)

    def advance(self):
        """Take any call a step further: to the engine, or back."""
        if self.under_way:
            call = self.rng.choice(self.under_way)
            if not next(call, False):
                self.under_way.remove(call)

    def poll(self):
        api, name = self.rng.choice(self.apis), self.rng.choice('abcd')
        token = self.tokens[name] - (self.rng.random() < 0.2)
        if body := api.serve((name, str(token)), self.now):
            self.served += 1
            self.unreported[api].add((name, 'project'))
            version = int(body)
            states = self.states[name]
            ends = [at for at, _state in states[1:]] + [self.now]
            assert any(state == (token, version) and end >= self.now - 2
                       for (_at, state), end in zip(states, ends)), 'stale'
            assert version % 5 != 1, 'the engine said not to keep this'
        else:
            self.under_way.append(self.fetch(api, name, token))

    def fetch(self, api, name, token):
        try:
            fetch = api.begin((name, str(token)), self.now)
        except exception.NotFound:
            assert token != self.tokens[name], 'a good URL was refused'
            return
        yield True
        right, version = self.states[name][-1][1]
        yield True
        if self.rng.random() < 0.1:
            api.abandoned(fetch)
        elif token != right:
            api.refused(fetch)
        else:
            api.answered(fetch, {
                'metadata': str(version), 'source': name, 'quiet_server':
                None if version % 5 == 1 else [name, 'project']}, self.now)

    def ask(self):
        if (api := self.rng.choice(self.apis)) not in self.asking:
            self.asking.add(api)
            self.under_way.append(self.news(api))

    def news(self, api):
        question = api.question(self.now)
        assert self.unreported[api] <= set(question.polled), 'a poll was lost'
        reported, self.unreported[api] = self.unreported[api], set()
        yield True
        is_behind = question.batch is None or self.rng.random() < 0.05
        news = {'batch': len(self.log),
                'changed': None if is_behind else self.log[question.batch:],
                'valid': [token == str(self.tokens[name])
                          for name, token in question.unverified]}
        yield True
        if self.rng.random() < 0.2:
            self.unreported[api] |= reported
        else:
            api.learn(question, news)
        self.asking.remove(api)


class RulesTest(unittest.TestCase):
    def setUp(self):
        self.answers = answers.Answers(MEGABYTE)
        self.learn(0)

    def learn(self, now, valid=()):
        question = self.answers.question(now)
        self.answers.learn(question, {
            'batch': 0, 'changed': [],
            'valid': [url in valid for url in question.unverified]})

    def keep(self, name, size=2, now=0):
        self.answers.answered(self.answers.begin((name, 'token'), now), {
            'metadata': 'x' * size, 'source': name,
            'quiet_server': [name, 'project']}, now)

    def kept(self, names, now=0):
        return [name for name in names
                if self.answers.serve((name, 'token'), now)]

    def flood(self, count, now):
        """Poll wrong URLs, and return how many reached the engine."""
        reached = 0
        for number in range(count):
            try:
                self.answers.refused(
                    self.answers.begin(('real', f'{now} {number}'), now))
                reached += 1
            except exception.ServiceUnavailable:
                pass
        return reached

    def test_no_answer_is_over_two_seconds_out_of_date(self):
        for seed in range(30):
            rng = random.Random(seed)
            cloud = Cloud(rng)
            steps = cloud.change, cloud.poll, cloud.ask, cloud.advance
            with self.subTest(seed=seed):
                for step in rng.choices(steps, [1, 6, 3, 30], k=4000):
                    cloud.now += rng.expovariate(50)
                    step()
                self.assertGreater(cloud.served, 30)

    def test_memory_is_bounded_and_keeps_what_it_has(self):
        names = [str(number) for number in range(30)]
        for name in names:
            self.keep(name, 100000)
        self.assertEqual(names[:10], self.kept(names))

    def test_old_answers_go_but_not_all_at_once(self):
        names = [str(number) for number in range(100)]
        for name in names:
            self.keep(name)
        self.learn(3000)
        self.assertEqual(names, self.kept(names, 3000))
        self.learn(3700)
        self.assertEqual(names[1:], self.kept(names, 3700))

    def test_wrong_urls_reach_the_engine_at_five_a_second(self):
        self.assertEqual(100, self.flood(500, 0))
        self.assertEqual(10, self.flood(500, 2))

    def test_right_urls_are_not_rationed(self):
        names = [str(number) for number in range(500)]
        for name in names:
            self.keep(name)
        self.assertEqual(names, self.kept(names))

    def test_a_flood_delays_a_stranger_by_one_poll(self):
        self.flood(1000, 0)
        self.assertRaises(exception.ServiceUnavailable, self.keep, 'real')
        self.learn(1, valid=[('real', 'token')])
        self.flood(30000, 1)
        self.assertEqual(2000, len(self.answers.question(1).unverified))
        self.keep('real', now=1)
        self.assertEqual(['real'], self.kept(['real'], 1))

    def test_a_refusal_is_remembered_until_it_proves_wrong(self):
        url = 'late', 'token'
        self.answers.refused(self.answers.begin(url, 0))
        self.assertRaises(exception.NotFound, self.keep, 'late')
        self.learn(1, valid=[url])
        self.keep('late', now=1)
        self.assertEqual(['late'], self.kept(['late'], 1))


@mock.patch.multiple(polls, _BETWEEN_QUESTIONS=0.01, _PATIENCE=0.5,
                     _IDLE_SECONDS=1.0)
@mock.patch.object(answers, 'CURRENT_SECONDS', 0.05)
@mock.patch.object(rpc, 'client')
class ThreadTest(unittest.TestCase):
    def until(self, probe):
        deadline = time.monotonic() + 60
        while not probe():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_through_an_outage_and_a_rest(self, client):
        fetch, news = mock.Mock(), mock.Mock()
        client.return_value.call = lambda cnxt, method, **arguments: {
            'fetch_poll': fetch, 'poll_news': news}[method](**arguments)
        fetch.return_value = {'metadata': '{}', 'source': '1',
                              'quiet_server': ['id', 'project']}
        news.return_value = {'batch': 0, 'changed': [], 'valid': []}
        process = polls.Polls()

        def poll(may_be_kept=True):
            fetch.reset_mock()
            try:
                process.answer(('id', 'token'), None, may_be_kept)
            except exception.ServiceUnavailable:
                return 'unavailable'
            return 'fetched' if fetch.called else 'kept'

        self.assertEqual('fetched', poll())
        self.until(lambda: poll() == 'kept')
        self.until(lambda: any(call.kwargs['polled'] == [('id', 'project')]
                               for call in list(news.call_args_list)))
        self.assertEqual('fetched', poll(may_be_kept=False))

        news.side_effect = oslo_messaging.MessagingTimeout('away')
        self.until(lambda: poll() == 'unavailable')
        fetch.assert_not_called()
        news.side_effect = None
        self.until(lambda: poll() == 'kept')

        for _rest in range(2):
            self.until(lambda: poll() == 'kept')
            self.until(lambda: not process._is_asking)
