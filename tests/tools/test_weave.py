# SPDX-License-Identifier: Apache-2.0

"""Random series, with git as the judge of what their patches say."""

import random

from tests.tools import base
from tools.patchset import series
from tools.patchset import weave

_PATCHES = 4
# Repeated lines, and lines that a careless reader would take for markup.
_LINES = ('\n', 'a\n', 'b\n', '    pass\n', '-- x\n', '++ x\n', '@@ -1 @@\n',
          'form\x0cfeed\n', 'caf\xe9\u2028\n', 'dos\r\n', '\\ backslash\n')


def _lines(rng, most):
    return [rng.choice((*_LINES, f'{rng.random()}\n'))
            for _ in range(rng.randint(0, most))]


def _edited(rng, text):
    lines = series.split_lines(text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(lines))
        lines[start:start + rng.randint(0, 3)] = _lines(rng, 3)
    return ''.join(lines) or 'last\n'


class WeaveTest(base.TestCase):
    def git_apply(self, text, patch):
        (self.scratch / 'file').write_bytes(text.encode())
        (self.scratch / 'patch').write_bytes(patch.encode())
        self.git(self.scratch, 'apply', '--unidiff-zero', 'patch')
        return (self.scratch / 'file').read_bytes().decode()

    def test_edits_given_to_any_patch_in_any_order(self):
        for seed in range(150):
            rng = random.Random(seed)
            # difflib takes short cuts in a file of over 200 lines.
            original = ''.join(_lines(rng, rng.choice((5, 30, 400))))
            woven = weave.Weave('file.py', original)
            for _ in range(8):
                wanted = _edited(rng, woven.text())
                woven = self.absorbed(original, woven, wanted, rng)
                self.assertEqual(wanted, woven.text(), seed)

            text = original
            for position in range(_PATCHES):
                if diff := woven.diff(position):
                    patch = series.Patch('p', 'Edit', diffs={'file': diff})
                    self.assertEqual(
                        patch, series.Patch.parse('p', patch.render()), seed)
                    text = self.git_apply(text, patch.render())
                self.assertEqual(woven.text_with(range(position + 1)), text,
                                 seed)
            self.assertEqual(wanted, text, seed)

    def absorbed(self, original, woven, wanted, rng):
        """Refresh into a random patch, or the last if that one refuses."""
        position = rng.randrange(_PATCHES)
        try:
            edited = self.reloaded(original, woven)
            edited.absorb(wanted, position)
        except series.PatchError:
            position, edited = _PATCHES - 1, self.reloaded(original, woven)
            edited.absorb(wanted, position)
        for earlier in range(position):
            self.assertEqual(woven.diff(earlier), edited.diff(earlier))
        return edited

    def reloaded(self, original, woven):
        copy = weave.Weave('file.py', original)
        for position in range(_PATCHES):
            copy.apply(position, series.parse_hunks(woven.diff(position)))
            self.assertEqual(woven.diff(position), copy.diff(position))
        return copy
