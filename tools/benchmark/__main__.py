# SPDX-License-Identifier: Apache-2.0

"""Measure stock Heat and ours, on MariaDB and RabbitMQ.

Figures are kept in build/benchmark. The table shows the latest of each, so
one side or one measure can be taken again alone.
"""

import argparse
import dataclasses
import signal
import sys
import time
import traceback

from heat_sandbox import settings
from tools.benchmark import costs
from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import report
from tools.benchmark import rig as rigs
from tools.benchmark import soak
from tools.benchmark import timings
from tools import services
from tools import suites

# In this order: "signal" ends what "wait" leaves waiting, and "crowd" leaves
# one engine stopped.
_MEASURES = {
    'floors': costs.floors, 'poll': costs.poll, 'poll-stock': costs.poll_stock,
    'poll-huge': costs.poll_huge, 'handle': costs.handle,
    'chain': timings.chain, 'rollout': timings.rollout, 'wait': costs.wait,
    'signal': costs.signal, 'soak': soak.soak, 'crowd': timings.crowd}
# Their targets do not refer to stock Heat, which would take very long.
_OURS_ONLY = ('poll-huge', 'soak', 'crowd')

_LIMITS = {
    'max_resources_per_stack': -1, 'max_stacks_per_tenant': 10**4,
    'max_software_configs_per_tenant': 10**6,
    'max_software_deployments_per_tenant': 10**6,
    'max_template_size': 10**7, 'max_json_body_size': 2 * 10**7}
# Stock Heat's new defaults refuse every CFN poll.
_OLD_POLICY = {'oslo_policy': {'enforce_new_defaults': False}}


def _measure(side: str, names: list[str], sizes: rigs.Sizes,
             profiled: list[str]) -> list[str]:
    """Take the measures on one side, and return those that failed."""
    stock = side == 'stock'
    heat_conf: settings.Sections = {'DEFAULT': _LIMITS,
                                    **(_OLD_POLICY if stock else {})}
    failed = []
    print(f'{side}: starting', flush=True)
    with (services.provisioned(len(rigs.ENGINES)) as options,
          suites.running(f'benchmark-{side}',
                         dataclasses.replace(options, stock=stock),
                         heat_conf, meter.MeteredCloud) as cloud):
        assert isinstance(cloud, meter.MeteredCloud)
        rig = rigs.Rig(cloud, sizes, profiled)
        for name in names:
            began = time.monotonic()
            try:
                found = _MEASURES[name](rig)
            except Exception:  # the other measures are still worth having
                traceback.print_exc()
                found = {}
                failed.append(f'{side} {name}')
            figures.save(side, name, found)
            print(f'{side}: {name} took {time.monotonic() - began:.0f} s',
                  flush=True)
    return failed


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog='python -m tools.benchmark',
                                     description=__doc__)
    parser.add_argument(
        'measures', nargs='*', metavar='MEASURE',
        help=f'any of {", ".join(_MEASURES)} (default: all, but on stock '
             f'not {", ".join(_OURS_ONLY)})')
    parser.add_argument('--side', choices=('stock', 'ours', 'neither'),
                        help='measure only this side (default: both)')
    parser.add_argument('--profile', action='append', default=[],
                        metavar='PROCESS',
                        choices=('heat-api', 'heat-engine', 'keystone'),
                        help='sample heat-api, heat-engine or keystone with '
                             'py-spy, into build/benchmark/profiles')
    sizes = parser.add_argument_group('sizes')
    for field in dataclasses.fields(rigs.Sizes):
        sizes.add_argument(f'--{field.name}', type=int, default=field.default,
                           metavar='N',
                           help=f'{field.metadata["help"]} (%(default)s)')
    return parser


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if unknown := set(args.measures) - set(_MEASURES):
        parser.error(f'no such measure: {", ".join(sorted(unknown))}')
    sizes = rigs.Sizes(**{field.name: getattr(args, field.name)
                          for field in dataclasses.fields(rigs.Sizes)})
    if min(dataclasses.astuple(sizes)) < 1:
        parser.error('sizes must be positive')
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = []
    for side in ('stock', 'ours'):
        # Stock takes those that are for ours only if it is asked by name.
        spared = (_OURS_ONLY if side == 'stock'
                  and not (args.side and args.measures) else ())
        names = [name for name in _MEASURES if name not in spared
                 and name in (args.measures or _MEASURES)]
        if names and args.side in (None, side):
            failed += _measure(side, names, sizes, args.profile)
    print(report.text(figures.load('stock'), figures.load('ours')))
    if failed:
        sys.exit(f'Could not measure: {", ".join(failed)}. The logs are in '
                 f'build/clouds.')


if __name__ == '__main__':
    main()
