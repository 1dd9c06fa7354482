# SPDX-License-Identifier: Apache-2.0

"""Compose Heat's tree in build/tree, write edits back, and export commits."""

import argparse
import pathlib
import signal
import sys

from heat_sandbox import pinned
from tools.patchset import export
from tools.patchset import review
from tools.patchset import rules
from tools.patchset import series
from tools.patchset import tree

_ROOT = pathlib.Path(__file__).resolve().parents[2]


def _compose(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    folder = tree.folder(_ROOT)
    tree.Tree(patchset, folder, pinned.chosen_heat()).compose(args.discard)
    print(f'Composed {len(patchset.patches)} patches in {folder}')


def _refresh(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    if pinned.chosen_heat() != pinned.HEAT:
        sys.exit(f'Patches are edited on Heat {pinned.HEAT.version}. Unset '
                 f'HEAT_RELEASE.')
    changed = tree.Tree(patchset, tree.folder(_ROOT)).refresh(args.patch)
    print('Rewrote:', ', '.join(changed) or 'nothing')


def _check(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    if problems := list(rules.broken(patchset)):
        sys.exit('\n'.join(problems))
    print(f'{len(patchset.patches)} patches apply and round-trip.')


def _show(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    # End quietly when a pager is closed.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print(patchset.show(args.patch, max(args.context, 0)), end='')


def _export(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    options = export.Options(args.private, args.signoff, args.trailer,
                             args.topic)
    commits = (export.to_new(patchset, args.new, options) if args.new
               else export.onto(patchset, args.onto, options))
    shown = (export.selected(patchset, options) if args.topic
             else range(len(patchset.patches)))
    for patch in (patchset.patches[position] for position in shown):
        if patch.name in commits:
            outcome = commits[patch.name][:12]
        elif patch.private and not args.private:
            outcome = 'left out'
        else:
            outcome = 'already in'
        print(f'{outcome:12} {patch.topic.name:16} {patch.name}'
              f'{" (private)" * patch.private}')
    print(f'Made {len(commits)} commits in {args.new or args.onto}')


def _review(patchset: tree.PatchSet, args: argparse.Namespace) -> None:
    if failed := list(review.failures(patchset, args.topic + args.patch)):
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
            ('show', _show, 'print a patch with its context and new files'),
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
    commands['show'].add_argument('patch')
    commands['show'].add_argument(
        '-U', '--context', type=int, default=3, metavar='LINES',
        help='how many lines to show around each change (default: 3)')
    for name in ('export', 'review'):
        commands[name].add_argument(
            '--topic', action='append', default=[], metavar='NAME',
            help='only this topic or patch, on top of what it needs; may be '
                 'repeated')

    target = commands['export'].add_mutually_exclusive_group(required=True)
    target.add_argument(
        '--new', type=pathlib.Path, metavar='FOLDER',
        help='make a repository there, from the source of the release')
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
