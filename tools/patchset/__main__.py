# SPDX-License-Identifier: Apache-2.0

"""Compose Heat's tree in build/tree, and write edits made there back."""

import argparse
import pathlib
import sys

from heat_sandbox import pinned
from tools.patchset import rules
from tools.patchset import series
from tools.patchset import tree


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog='python3 -m tools.patchset',
                                     description=__doc__)
    commands = parser.add_subparsers(dest='command', required=True)
    compose = commands.add_parser('compose', help='make or update the tree')
    compose.add_argument('--discard', action='store_true',
                         help='throw away edits that are in no patch')
    refresh = commands.add_parser(
        'refresh', help='write edits in the tree back to the patches')
    refresh.add_argument(
        'patch', nargs='?',
        help='the patch that takes every edit and new file (default: the '
             'one whose lines an edit changes or adjoins)')
    commands.add_parser(
        'check', help='check the round trip and the rules of the series')
    return parser


def main() -> None:
    args = _parser().parse_args()
    root = pathlib.Path(__file__).resolve().parents[2]
    patchset = tree.PatchSet(root)
    composed = tree.Tree(patchset, root / 'build/tree')
    if args.command == 'compose':
        composed.compose(args.discard)
        print(f'Composed {len(patchset.patches)} patches in {composed.path}')
    elif args.command == 'refresh':
        print('Rewrote:', ', '.join(composed.refresh(args.patch)) or 'nothing')
    elif problems := list(rules.broken(patchset)):
        sys.exit('\n'.join(problems))
    else:
        print(f'{len(patchset.patches)} patches apply and round-trip.')


if __name__ == '__main__':
    try:
        main()
    except (series.PatchError, pinned.SourceError) as error:
        sys.exit(str(error))
