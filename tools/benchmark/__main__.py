# SPDX-License-Identifier: Apache-2.0

"""Measure stock Heat, signals.2 and ours, on MariaDB and RabbitMQ.

Each figure is kept in build/benchmark as soon as it is taken. The report shows
the latest of each, so one side or one measure can be taken again alone.
"""

import argparse
from collections import abc
import contextlib
import dataclasses
import functools
import signal
import sys
import time
import traceback

from heat_sandbox import settings
from tools.benchmark import costs
from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import pages
from tools.benchmark import real_agents
from tools.benchmark import report
from tools.benchmark import rig as rigs
from tools.benchmark import rollouts
from tools.benchmark import soak
from tools.benchmark import stacks
from tools.benchmark import waiting
from tools import releases
from tools import services
from tools import suites

_Measure = abc.Callable[[rigs.Rig], figures.Samples]

# Each measure, and the sides that ours is compared with. They are taken in
# this order: "pages" begins with small tables, and the last two leave stacks
# unfinished.
_MEASURES: dict[str, tuple[_Measure, tuple[str, ...]]] = {
    'pages': (pages.pages, ()),
    'floors': (costs.floors, ()),
    'poll': (costs.poll, (figures.STOCK, figures.SIGNALS_2)),
    'group': (stacks.group, (figures.SIGNALS_2,)),
    'rollout': (stacks.rollout, (figures.STOCK, figures.SIGNALS_2)),
    'api-rollout': (rollouts.api_rollout, (figures.SIGNALS_2,)),
    'by-tags': (rollouts.by_tags, ()),
    'large-group': (stacks.large_group, (figures.SIGNALS_2,)),
    'poll-stock': (costs.poll_stock, (figures.STOCK,)),
    'handle': (costs.handle, (figures.STOCK,)),
    'chain': (stacks.chain, (figures.STOCK, figures.SIGNALS_2)),
    'agents': (real_agents.real_agents, ()),
    'soak': (soak.soak, ()),
    'agent-soak': (soak.agent_soak, ()),
    'idle': (waiting.idle, (figures.SIGNALS_2,)),
    'in-rollouts': (waiting.in_rollouts, ()),
    'signal': (costs.signal, (figures.STOCK,)),
    'in-stacks': (waiting.in_stacks, (figures.SIGNALS_2,)),
}

_LIMITS = {
    'max_resources_per_stack': -1, 'max_stacks_per_tenant': 10**4,
    'max_software_servers_per_tenant': 10**6,
    'max_software_configs_per_tenant': 10**6,
    'max_software_deployments_per_tenant': 10**6,
    'max_template_size': 10**7, 'max_json_body_size': 2 * 10**7}
# Stock Heat's new defaults refuse every CFN poll.
_FOR_STOCK: settings.Sections = {
    'oslo_policy': {'enforce_new_defaults': False}}


@contextlib.contextmanager
def _cloud(side: str) -> abc.Iterator[meter.MeteredCloud]:
    stock = side == figures.STOCK
    release = releases.signals(2) if side == figures.SIGNALS_2 else None
    heat_conf: settings.Sections = {'DEFAULT': _LIMITS,
                                    **(_FOR_STOCK if stock else {})}
    with (services.provisioned(len(rigs.ENGINES)) as options,
          suites.running(
              f'benchmark-{side}', dataclasses.replace(options, stock=stock),
              heat_conf, functools.partial(meter.MeteredCloud, release=release)
    ) as cloud):
        assert isinstance(cloud, meter.MeteredCloud)
        yield cloud


@contextlib.contextmanager
def _timed(what: str) -> abc.Iterator[None]:
    began = time.monotonic()
    yield
    if (seconds := time.monotonic() - began) >= 1:
        print(f'{what} took {seconds:.0f} s', flush=True)


def _take(rig: rigs.Rig, name: str, add: bool) -> None:
    if not rig.stock and name != 'pages':
        with _timed(f'{rig.side}: filling the tables'):
            rig.fill()
    taken = set()
    with _timed(f'{rig.side}: {name}'):
        for sample in _MEASURES[name][0](rig):
            figures.save(rig.side, sample,
                         replace=not (add or sample.figure in taken))
            taken.add(sample.figure)
            print(f'{rig.side}: {report.label(sample)}:',
                  report.number(sample.value), report.calls([sample]),
                  flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog='python -m tools.benchmark',
                                     description=__doc__)
    parser.add_argument(
        'measures', nargs='*', metavar='MEASURE',
        help=f'any of {", ".join(_MEASURES)} (default: all)')
    parser.add_argument('--side', action='append', choices=figures.SIDES,
                        help='measure only this side; may be repeated '
                             '(default: each that a measure compares)')
    parser.add_argument('--add', action='store_true',
                        help='add to the runs that are kept, instead of '
                             'replacing them')
    parser.add_argument('--report', action='store_true',
                        help='only print the figures that are kept')
    parser.add_argument('--profile', action='append', default=[],
                        metavar='PROCESS',
                        choices=('heat-api', 'heat-engine', 'keystone'),
                        help='sample heat-api, heat-engine or keystone with '
                             'py-spy, into build/benchmark/profiles')
    sizes = parser.add_argument_group('sizes')
    for field in dataclasses.fields(rigs.Sizes):
        sizes.add_argument(f'--{field.name.replace("_", "-")}', type=int,
                           default=field.default, metavar='N',
                           help=f'{field.metadata["help"]} (%(default)s)')
    return parser


def main() -> None:
    parser = _parser()
    args = parser.parse_intermixed_args()
    if unknown := set(args.measures) - set(_MEASURES):
        parser.error(f'no such measure: {", ".join(sorted(unknown))}')
    sizes = rigs.Sizes(**{field.name: getattr(args, field.name)
                          for field in dataclasses.fields(rigs.Sizes)})
    if min(dataclasses.astuple(sizes)) < 1:
        parser.error('sizes must be positive')
    plan = {side: names for side in args.side or figures.SIDES if (names := [
        name for name, (_, compared) in _MEASURES.items()
        if name in (args.measures or _MEASURES)
        and side in (figures.OURS, *compared)])}
    if not plan:
        parser.error('those measures are not taken on that side')
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = []
    for side, names in () if args.report else plan.items():
        print(f'{side}: starting', flush=True)
        with _timed(side), _cloud(side) as cloud:
            rig = rigs.Rig(side, cloud, sizes, args.profile)
            for name in names:
                try:
                    _take(rig, name, args.add)
                except Exception:  # the other measures are still worth having
                    traceback.print_exc()
                    failed.append(f'{side} {name}')
    print(report.text())
    if failed:
        sys.exit(f'Could not measure: {", ".join(failed)}. The logs are in '
                 f'build/clouds.')


if __name__ == '__main__':
    main()
