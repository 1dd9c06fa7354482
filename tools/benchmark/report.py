# SPDX-License-Identifier: Apache-2.0

"""The tables of figures, and of the ratios between them."""

from collections import abc
import math
import os
import platform
import statistics

import prettytable
import psutil

from tools.benchmark import figures
from tools.benchmark import pages

_ACTIONS = ('create', 'update', 'delete')
_GROUPS = ('group', 'large-group')
_PLACES = ('first', 'middle')

# Each label may name the figure's size.
_LABELS = {
    'floor-select': 'Floor: a GET with one SELECT, CPU ms',
    'floor-rpc': 'Floor: a GET with one RPC, CPU ms',
    'floor-poll': 'Floor: a bare HEAD and a one-SELECT GET, CPU ms',
    'poll': 'Quiet poll, stack of {}, CPU ms',
    'poll-cfn': 'CFN poll, stack of {}, CPU ms',
    'poll-heat': 'heat poll, stack of {}, CPU ms',
    'signal': "Deployment's signal, stack of {}, CPU ms",
    'handle': "Handle's signal, stack of {}, CPU ms",
    'handle-cached': 'The same with outputs cached, stack of {}, CPU ms',
    'chain': 'Each link of a chain of {}, ms',
    **{f'{group}-{action}{part}': f'Group of {{}}, {action}, {unit}'
       for group in _GROUPS
       for part, unit in (('', 'CPU ms a member'), ('-time', 's'))
       for action in _ACTIONS},
    'rollout': 'Rollout to a group of {}, s',
    'api-rollout': 'API rollout to {}, CPU ms a server',
    **{f'by-tags-{tag}': 'Choosing and queueing {} by a tag, ms'
       for tag in ('tenth', 'all')},
    'api-rollout-outputs': 'API rollout to {}, with each output read',
    **{f'{place}-{name}-{share}': f'{place.title()} page of {{}} {name}, ms'
       for name in pages.LISTS for place in _PLACES
       for share in ('tenth', 'full')},
    **{f'{name}{part}': f'{label}, {unit}'
       for part, unit in (('', 'CPU ms a second'), ('-memory', 'MB'),
                          ('-time', 's to publish them'))
       for name, label in (('idle', 'One worker, idle'),
                           ('in-rollouts', 'One worker, {} runs in rollouts'),
                           ('in-stacks', 'One worker, {} runs in stacks'),
                           ('restarted', 'The same, after a restart'))},
    'soak-joining': 'Soak of {}: until all have polled, s',
    'soak-poll': 'Soak of {}: quiet poll, CPU ms',
    'soak-rollout': 'Soak of {}: rollout, s',
    'soak-slowest': 'Soak of {}: slowest request, s',
    'soak-failed': 'Soak of {}: failed requests',
    'soak-lost': 'Soak of {}: results lost',
    'soak-repeated': 'Soak of {}: servers that ran twice',
    'soak-generator': "Soak of {}: the load's share of the CPU used, %",
    **{f'{kind}-{figure}': f'{name}: {label}'
       for figure, label in (
           ('one', 'to the result on one of {} idle servers, s'),
           ('all', 'to the results on all of {}, s'),
           ('all-cpu', "the same, CPU ms a server on the master's side"),
           ('memory', 'resident on a server, MiB'),
           ('cpu', 'CPU ms on a server, for a trivial run'))
       for kind, name in (('own', "Heat's agent"), ('stock', 'Stock agents'),
                          ('salt', 'Salt'))},
}
_LABELS.update({f'agent-{name}': f"{label}, with Heat's agent"
                for name, label in _LABELS.items() if name.startswith('soak')})
# Our figures that are compared with another of ours.
_AGAINST = {
    'poll': 'floor-poll',
    **{f'large-group-{action}': f'group-{action}' for action in _ACTIONS},
    **{f'{place}-{name}-full': f'{place}-{name}-tenth'
       for name in pages.LISTS for place in _PLACES},
    'in-rollouts': 'idle', 'in-stacks': 'idle', 'restarted': 'idle',
}


def number(value: float) -> str:
    return f'{value:,.0f}' if value >= 100 else f'{round(value, 2):.3g}'


def label(sample: figures.Sample) -> str:
    return _LABELS[sample.figure].format(f'{sample.size:,}')


def _median(samples: list[figures.Sample]) -> float:
    return statistics.median(sample.value for sample in samples)


def _ratio(above: list[figures.Sample], below: list[figures.Sample]) -> str:
    divisor = _median(below)
    return number(_median(above) / divisor if divisor else math.inf)


def calls(samples: list[figures.Sample]) -> str:
    return '/'.join(
        f'{round(statistics.median(column), 1):g}'
        for column in zip(*(each.calls or () for each in samples)))


def _cells(samples: list[figures.Sample]) -> list[str]:
    values = [sample.value for sample in samples]
    database = [each.database_ms for each in samples
                if each.database_ms is not None]
    return [number(_median(samples)), str(len(samples)),
            f'{number(min(values))} to {number(max(values))}'
            if len(samples) > 1 else '', calls(samples),
            number(statistics.median(database)) if database else '']


def _figure_rows(sides: dict[str, figures.Figures]) -> abc.Iterator[list[str]]:
    for name in _LABELS:
        ours = sides[figures.OURS].get(name)
        for side, found in sides.items():
            if samples := found.get(name):
                times_ours = (_ratio(samples, ours)
                              if ours and side != figures.OURS
                              and ours[0].size == samples[0].size else '')
                yield [label(samples[0]), side, *_cells(samples), times_ours]


def _ratio_rows(ours: figures.Figures) -> abc.Iterator[list[str]]:
    for name, other in _AGAINST.items():
        if name in ours and other in ours:
            yield [label(ours[name][0]), label(ours[other][0]),
                   _ratio(ours[name], ours[other])]


def _table(headings: list[str], rows: abc.Iterable[list[str]]) -> str:
    table = prettytable.PrettyTable(headings, align='r')
    table.align.update(dict.fromkeys(headings[:2], 'l'))
    table.add_rows(list(rows))
    return str(table)


def text() -> str:
    sides = {side: figures.load(side) for side in figures.SIDES}
    notes = [f'{side} {name}: {samples[-1].note}'
             for side, found in sides.items()
             for name, samples in found.items() if samples[-1].note]
    return '\n'.join([
        _table(['Figure', 'Side', 'Median', 'Runs', 'Range', 'Calls',
                'Database', 'Times ours'], _figure_rows(sides)),
        _table(['Our figure', 'Against', 'Ratio'],
               _ratio_rows(sides[figures.OURS])),
        "CPU is that of Keystone and Heat, and Database is MariaDB's, in ms.",
        'Calls are SQL/RPC/Keystone. Both are for each request, second, link '
        'or server.',
        'Stock uses its default transports, and the others use URLs.',
        f'{os.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} '
        f'GB, {platform.machine()}, Python {platform.python_version()}',
        *notes])
