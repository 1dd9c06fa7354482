# SPDX-License-Identifier: Apache-2.0

from tests.tools import base
from tools.patchset import scopes
from tools.patchset import series

_PYTHON = '''\
import os

OPTIONS = [
    'one',
]


class Stack:
    size = 1

    def create(self):
        def inner():
            return 1
        try:
            text = """
at the margin
"""
            inner()
        finally:
            pass

    def delete(self):
        os.remove(self)
'''


class HeaderTest(base.TestCase):
    def header(self, old, new, path='file.py', text=_PYTHON, context=0):
        self.assertEqual(1, text.count(old))
        first = scopes.diff(path, series.split_lines(text),
                            series.split_lines(text.replace(old, new)),
                            context)[0]
        return first.rpartition('@@')[2].strip()

    def test_python(self):
        for name, old, new in (
                ('', 'import os', 'import sys'),
                ('OPTIONS', "'one',", "'one',\n    'two',"),
                ('Stack', 'size = 1', 'size = 2'),
                ('Stack.create.inner', 'return 1', 'return 2'),
                ('Stack.create', '    inner()\n', '    outer()\n'),
                ('Stack.delete', '        os.remove(self)\n', ''),
                ('Stack.delete', '    def del', '    @locked\n    def del'),
                ('Stack.new', 'pass\n', 'pass\n\n    def new(self): ...\n')):
            for context in (0, 3):
                self.assertEqual(name, self.header(old, new, context=context))

    def test_documents(self):
        self.assertEqual('second', self.header(
            'in: body', 'in: path', 'a.yaml', 'first:\nsecond:\n  in: body\n'))
        self.assertEqual('Show', self.header(
            '404', '409', 'a.inc', 'List\n====\n\nShow\n====\n\n- 404\n'))
