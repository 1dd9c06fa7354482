# SPDX-License-Identifier: Apache-2.0

import random

import testtools

from heat_signals_client import scripts

ENCODINGS = [('', 'utf-8'), ('', 'utf-16-le'), ('', 'utf-16-be')] + [
    ('\ufeff', f'utf-{name}')
    for name in ('8', '16-le', '16-be', '32-le', '32-be')]


class ReadTest(testtools.TestCase):
    def refusal(self, content):
        return str(self.assertRaises(scripts.Unusable, scripts.read, content))

    def test_however_it_was_saved(self):
        chance = random.Random(6)
        for _ in range(2000):
            script = '#!/bin/sh\n' + ''.join(chance.choices(
                ['echo', ' ', '\n', '\t', 'größe', '🙂', '\u0a0d', '\ufeff'],
                k=chance.randrange(20)))
            mark, encoding = chance.choice(ENCODINGS)
            ending = chance.choice(['\n', '\r\n', '\r', '\r\r\n'])
            saved = (mark + script.replace('\n', ending)).encode(encoding)
            self.assertEqual(script, scripts.read(saved), saved)

    def test_any_bytes_can_run_or_are_refused(self):
        chance = random.Random(6)
        accepted = 0
        for _ in range(5000):
            content = b''.join(chance.choices(
                [b'#!/bin/sh', b'#!', b'\xff\xfe', b'\xef\xbb\xbf', b'\r',
                 b'\n', b'\0', b' ', chance.randbytes(1)],
                k=chance.randrange(8)))
            try:
                script = scripts.read(content)
            except scripts.Unusable:
                continue
            accepted += 1
            self.assertRegex(script.partition('\n')[0], r'\A#![^\r]+\Z')
            self.assertNotIn(b'\0', script.encode())
        self.assertGreater(accepted, 100)

    def test_a_unix_script_keeps_its_carriage_returns(self):
        script = '#!/bin/sh\ncat <<END\nGET /\r\nEND\n'
        self.assertEqual(script, scripts.read(script.encode()))

    def test_each_refusal_gives_its_cause(self):
        for content, cause in (
                (b' \r\n', 'empty'),
                (b'echo hi\n', '#!/bin/sh'),
                (b'\n#!/bin/sh\n', 'first line'),
                (b'#!\necho hi\n', 'first line'),
                (b'#!/bin/sh\r\necho gr\xf6\xdfe\r\n', 'line 2 is not UTF-8'),
                ('#!/bin/sh\n'.encode('utf-16')[:-1], 'not UTF-16'),
                (b'#!/bin/sh\n\0', 'NUL')):
            self.assertIn(cause, self.refusal(content))

    def test_another_hook_needs_no_interpreter(self):
        self.assertEqual('- hosts: all\n',
                         scripts.read(b'- hosts: all\r\n', executed=False))


class SecretTest(testtools.TestCase):
    def test_only_the_mark_and_one_final_newline_go(self):
        for secret in ('größe', ' a\t', 'two\r\nlines', 'ends\n'):
            for ending in ('\n', '\r\n'):
                for encoding in ('utf-8', 'utf-8-sig', 'utf-16', 'utf-32',
                                 'utf-16-le'):
                    self.assertEqual(secret, scripts.read_secret(
                        (secret + ending).encode(encoding)))
        self.assertEqual('bare', scripts.read_secret(b'bare'))

    def test_no_code_page_is_guessed(self):
        for content in (b'\n', 'größe'.encode('cp1252'), b'tiger\0'):
            self.assertRaises(scripts.Unusable, scripts.read_secret, content)
