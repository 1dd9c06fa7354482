# SPDX-License-Identifier: Apache-2.0

import json
import random
import subprocess
import unicodedata

import testtools
import yaml

from heat_signals_client.commands import diagnose
from heat_signals_client.commands import rollout
from heat_signals_client import escaping
from tests import base
from tests import test_rollouts

PIECES = ['\x1b[2J', '\x1b]0;title\x07', '\x9b31m', '\r', '\r\n', '\n', '\t',
          '\x08', '\x00', '\x7f', '\u202e', '\u2028', '\ud83d', 'größe', '🙂',
          '"', '\\', '$HOME', '`true`', ' ', 'text']


def samples(count):
    chance = random.Random(6)
    for _ in range(count):
        yield ''.join(chance.choice([*PIECES, chr(chance.randrange(0x2100))])
                      for _ in range(chance.randrange(12)))


def obeyed(text):
    return [char for char in text if char not in '\n\t' and (
        unicodedata.category(char) in ('Cc', 'Cs', 'Zl', 'Zp')
        or unicodedata.bidirectional(char) in (
            'LRE', 'RLE', 'LRO', 'RLO', 'PDF', 'LRI', 'RLI', 'FSI', 'PDI'))]


class PrintableTest(testtools.TestCase):
    def test_a_sequence_is_spelt_out(self):
        self.assertEqual('\\x1b[31mred\n50%\\r100%',
                         escaping.printable('\x1b[31mred\r\n50%\r100%'))

    def test_any_text(self):
        for text in samples(3000):
            safe = escaping.printable(text)
            self.assertEqual([], obeyed(safe), ascii(text))
            self.assertEqual(safe, escaping.printable(safe))
            if not obeyed(text):
                self.assertEqual(text, safe)


class ListFormatsTest(test_rollouts.RolloutCase):
    command = rollout.RolloutWait

    def output_in(self, output_format):
        self.texts = list(samples(60))
        self.queue(map(str, range(60)))
        for run, text in zip(self.runs.values(), self.texts):
            run.update(test_rollouts.ended('SUCCEEDED', deploy_stdout=text,
                                           named={text: [text]}))
        self.openstack('-f', output_format, 'r')
        return self.text()

    def test_nothing_is_obeyed(self):
        for output_format in ('table', 'value', 'csv', 'json', 'yaml'):
            self.assertEqual([], obeyed(self.output_in(output_format)),
                             output_format)

    def test_json_is_exact(self):
        rows = json.loads(self.output_in('json'))
        self.assertEqual(self.texts, [row['stdout'] for row in rows])

    def test_yaml_is_exact(self):
        rows = yaml.safe_load(self.output_in('yaml'))
        self.assertEqual(self.texts, [row['stdout'] for row in rows])


class ShellFormatTest(base.CommandTest):
    command = diagnose.Diagnose

    def test_eval_expands_nothing(self):
        reason = 'a "$HOME" `echo b` $(echo c) \\" \x1b[2J \\'
        self.heat.deployments['d'] = {
            'id': 'd', 'server_id': 's', 'action': 'CREATE',
            'status': 'FAILED', 'status_reason': reason,
            'diagnosis': dict.fromkeys(('code', 'message', 'published_at',
                                        'served_at', 'last_poll_at'))}
        self.openstack('-f', 'shell', 'd')
        script = self.text() + 'printf %s "$status_reason"'
        self.assertEqual(escaping.printable(reason), subprocess.check_output(
            ['sh', '-c', script], text=True, timeout=30))
