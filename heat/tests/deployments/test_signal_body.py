# SPDX-License-Identifier: Apache-2.0

import json
import random

from heat.common import exception
from heat.common import signal_body
from heat.tests import common

FAILURE = {'deploy_status_code': 1, 'deploy_stderr': 'größe'}
TEXT = json.dumps(FAILURE, ensure_ascii=False)


def random_json(rng, depth=3):
    def text():
        return ''.join(rng.choices('a"\\\n\0é世\U0001f642{}', k=3))
    return {text(): rng.choice([
        text(), None, True, rng.randint(-9, 9), rng.random(), [text()],
        random_json(rng, depth - 1) if depth else 0]) for _ in range(3)}


class ReadTest(common.HeatTestCase):
    def read(self, body):
        return signal_body.details(signal_body.read(body))

    def test_any_object_in_any_unicode_encoding(self):
        rng = random.Random(2)
        for _ in range(300):
            sent = random_json(rng)
            text = rng.choice(['', '\r\n', ' ']) + json.dumps(
                sent, ensure_ascii=rng.random() < 0.5,
                indent=rng.choice([None, 2]))
            encoding = rng.choice(['utf-8', 'utf-8-sig', 'utf-16', 'utf-32',
                                   'utf-16-le', 'utf-16-be'])
            self.assertEqual(sent, self.read(text.encode(encoding)))

    def test_no_damage_makes_a_body_empty_or_crashes(self):
        rng = random.Random(3)
        whole = TEXT.encode()
        for cut in range(1, len(whole)):
            self.assertIn('problem', signal_body.read(whole[:cut]))
        for _ in range(2000):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] = rng.randrange(256)
            reading = signal_body.read(bytes(damaged))
            self.assertTrue(reading.get('details') or reading['problem'])

    def test_text_that_is_not_unicode_costs_only_its_own_letters(self):
        self.assertEqual({**FAILURE, 'deploy_stderr': 'gr\ufffd\ufffde'},
                         self.read(TEXT.encode('latin-1')))

    def test_numbers_that_json_lacks(self):
        self.assertEqual({'a': 'NaN', 'b': '1e999'},
                         self.read(b'{"a": NaN, "b": 1e999}'))

    def test_the_last_value_counts_where_it_hides_no_failure(self):
        self.assertEqual(
            {'reason': 'b', 'data': {'status': 2}, 'status': 'SUCCESS'},
            self.read(b'{"reason": "a", "reason": "b", "status": "SUCCESS", '
                      b'"data": {"status": 1, "status": 2}, '
                      b'"status": "SUCCESS"}'))

    def test_empty(self):
        for body in (b'', b' \r\n', b'null', b'\xef\xbb\xbf'):
            self.assertIsNone(self.read(body))

    def test_refused(self):
        for body in (b'failed', b'[]', b'1', b'false', b'a=1', b'{} {}',
                     json.dumps(TEXT).encode(), b'{"a": ' + b'9' * 5000 + b'}',
                     b'{"Status": "FAILURE", "a": {}, "Status": "SUCCESS"}',
                     b'{"deploy_status_code": false, "deploy_status_code": 0}',
                     b'{"a":' * 66 + b'0' + b'}' * 66, b'[' * 500000):
            self.assertRaises(exception.SignalUnreadable, self.read, body)
