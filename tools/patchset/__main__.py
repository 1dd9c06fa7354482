# SPDX-License-Identifier: Apache-2.0

"""Compose Heat's tree in build/tree, write edits back, and export commits."""

import argparse
import pathlib
import sys

from heat_sandbox import pinned
from tools.patchset import export
from tools.patchset import review
from tools.patchset import rules
from tools.patchset import series
from tools.patchset import tree

_ROOT = pathlib.Path(__file__).resolve().parents[2]
_TREE = _ROOT / 'build/tree'


def _compose(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    tree.Tree(patchset, _TREE).compose(args.discard)
    print(f'Composed {len(patchset.patches)} patches in {_TREE}')


def _refresh(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    changed = tree.Tree(patchset, _TREE).refresh(args.patch)
    print('Rewrote:', ', '.join(changed) or 'nothing')


def _check(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    if problems := list(rules.broken(patchset)):
        sys.exit('\n'.join(problems))
    print(f'{len(patchset.patches)} patches apply and round-trip.')


def _export(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    options = export.Options(args.private, args.signoff, args.trailer)
    commits = (export.to_new(patchset, args.new, options) if args.new
               else export.onto(patchset, args.onto, options))
    for patch in patchset.patches:
        if patch.name in commits:
            outcome = commits[patch.name][:12]
        elif patch.private and not args.private:
            outcome = 'left out'
        else:
            outcome = 'already in'
        print(f'{outcome:12} {patch.name}{" (private)" * patch.private}')
    print(f'Made {len(commits)} commits in {args.new or args.onto}')


def _review(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    if failed := list(review.failures(patchset, args.patch)):
        sys.exit('\n'.join(['', *failed]))
    print('\nEach commit passes on its own.')


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog='python3 -m tools.patchset',
                                     description=__doc__)
    subparsers = parser.add_subparsers(dest='command', required=True)
    for name, action, summary in (
            ('compose', _compose, 'make or update the tree'),
            ('refresh', _refresh, 'write edits in the tree to the patches'),
            ('check', _check, "check the round trip and the series' rules"),
            ('export', _export, 'make a git commit of each patch'),
            ('review', _review, 'lint and test each commit on its own')):
        subparsers.add_parser(name, help=summary,
                              description=summary).set_defaults(run=action)
    commands = subparsers.choices
    commands['compose'].add_argument(
        '--discard', action='store_true',
        help='throw away edits that are in no patch')
    commands['refresh'].add_argument(
        'patch', nargs='?',
        help='the patch that takes every edit and new file (default: the '
             'one whose lines an edit changes or adjoins)')
    commands['review'].add_argument(
        'patch', nargs='*', help='the patches to check (default: all)')

    target = commands['export'].add_mutually_exclusive_group(required=True)
    target.add_argument(
        '--new', type=pathlib.Path, metavar='FOLDER',
        help='make a repository there, from the pinned source')
    target.add_argument(
        '--onto', type=pathlib.Path, metavar='CHECKOUT',
        help="merge into the current branch of Heat's git checkout")
    commands['export'].add_argument(
        '--private', action='store_true',
        help='include security fixes, which must not go to public review')
    commands['export'].add_argument(
        '--signoff', action='store_true',
        help='sign off each commit with your git identity')
    commands['export'].add_argument(
        '--trailer', action='append', default=[], metavar='"KEY: VALUE"',
        help='add a trailer, such as Generated-By, to each commit')
    return parser


def main() -> None:
    args = _parser().parse_args()
    try:
        args.run(tree.PatchSet(_ROOT), args)
    except (series.PatchError, pinned.SourceError) as error:
        sys.exit(str(error))


if __name__ == '__main__':
    main()
