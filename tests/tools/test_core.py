# SPDX-License-Identifier: Apache-2.0

"""The topic "core" stays as small as the manual says."""

import collections
import pathlib

import testtools

from tools.patchset import topics
from tools.patchset import tree


def added_lines(patchset, position):
    """Count them by file, as a reviewer gets the commit."""
    counts = collections.Counter()
    shown = patchset.show(patchset.patches[position].name, 0)
    for line in shown.partition('\n---\n')[2].splitlines():
        if line.startswith('+++ b/'):
            path = line.removeprefix('+++ b/')
        elif line.startswith('+'):
            counts[path] += 1
    return counts


class CoreTest(testtools.TestCase):
    def test_it_is_first_and_small_and_has_no_migration(self):
        patchset = tree.PatchSet(pathlib.Path(__file__).parents[2])
        positions = list(topics.members(patchset, 'core'))
        self.assertEqual(list(range(len(positions))), positions)
        commits = [added_lines(patchset, each) for each in positions]
        whole = sum(commits, collections.Counter())
        source = sum(count for path, count in whole.items()
                     if path.startswith('heat/') and '/tests/' not in path)
        for size, most in ((len(commits), 8), (source, 1000),
                           (whole.total(), 3000),
                           *((commit.total(), 800) for commit in commits)):
            self.assertIn(size, range(1, most + 1))
        self.assertEqual([], [path for path in whole if 'migration' in path])
