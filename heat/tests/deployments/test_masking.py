# SPDX-License-Identifier: Apache-2.0

import json
import random
import shutil
import subprocess
from urllib import parse

from heat.common import masking
from heat.tests import common

SYMBOLS = ' \'"\\$`!&*?/+=%#<>|;:(){}[]~,^@\n\t\xe9\u20ac\U0001f600'


def masked(text, *secrets):
    return masking.Masker(secrets).text(text)


def secrets(count):
    """Make secrets whose every letter is one that nothing else here has."""
    rng = random.Random(1)
    for _ in range(count):
        yield 'Z' + ''.join(rng.choice(['Q', 'ZQ', rng.choice(SYMBOLS)])
                            for _ in range(rng.randint(3, 12))) + 'Q'


class MaskingTest(common.HeatTestCase):
    def assertHidden(self, secret, text):
        self.assertRegex(text, '[QZ]')
        self.assertNotRegex(masked(text, secret), '[QZ]', (secret, text))

    def test_as_json_urls_and_python_spell_it(self):
        for secret in secrets(150):
            for text in (secret, json.dumps([secret]), repr(secret),
                         json.dumps(secret, ensure_ascii=False),
                         json.dumps(json.dumps(secret)), parse.quote(secret),
                         parse.urlencode({'a': secret}), str(secret.encode())):
                self.assertHidden(secret, f'before{text}after')

    def test_as_real_shells_spell_it(self):
        script = ('set -x; : "$x"; y=$x; set -f; : $x; : "a $x b"; set +x; '
                  'export -p; [ -z "$BASH" ] || printf %q "$x"')
        for shell in filter(None, map(shutil.which, ('sh', 'bash'))):
            for number, secret in enumerate(secrets(40)):
                said = subprocess.run(
                    [shell, '-c', script], cwd='/', stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT, check=True, env={
                        'x': secret, 'LC_ALL': ('C', 'C.UTF-8')[number % 2]})
                self.assertHidden(secret, said.stdout.decode())

    def test_the_rest_is_kept(self):
        self.assertEqual('a ****** b ******.',
                         masked('a tiger-lily b tiger-lily.', 'tiger-lily'))
        self.assertEqual(' text\n', masked(' text\n', 'other', '', ' \n'))

    def test_secrets_that_overlap_leave_nothing(self):
        self.assertEqual('<******>', masked('<abcdefgh>', 'abcde', 'defgh'))

    def test_a_short_secret_is_masked_only_as_a_word(self):
        self.assertEqual('pin=******, 1234', masked('pin=123, 1234', '123'))

    def test_one_line_of_a_key(self):
        self.assertEqual('bad line: ******', masked(
            'bad line: second-line', 'first-line\r\nsecond-line\n'))

    def test_heats_urls(self):
        token = '0a' * 16 + '.' + 'b_-' * 14 + 'c'
        for url in ('http://heat:%s@h/v1', 'http://h/v1?token=%s'):
            self.assertEqual(url % '******', masked(url % token))
        for url in ('http://h/?A=1&Signature=%s&B', 'h?temp_url_sig=%s&e=1'):
            self.assertEqual(url % '******', masked(url % 'a%2Bb'))

    def test_a_value_keeps_its_shape(self):
        self.assertEqual(
            {'a': ['******', '******', 7, None, True]},
            masking.Masker(['tiger', '4321']).value(
                {'a': ['tiger', 4321, 7, None, True]}))
