# SPDX-License-Identifier: Apache-2.0

"""The table of figures, judged against the targets."""

import dataclasses
import math
import os
import platform

import prettytable
import psutil

from tools.benchmark import figures


@dataclasses.dataclass(frozen=True)
class _Row:
    figure: str
    label: str
    # One target at most: so many times less than stock,
    less: float = 0
    # at most so many times another of our own figures,
    within: tuple[float, str] | None = None
    # or below a limit.
    below: float = 0


_ROWS = (
    _Row('floor-select', 'Floor: one SELECT, CPU ms'),
    _Row('floor-rpc', 'Floor: one RPC, CPU ms'),
    _Row('idle', 'Floor: an idle cloud, CPU ms each second'),
    _Row('poll-one', 'POLL_URL poll, stack of {}, CPU ms', less=5),
    _Row('poll-large', 'POLL_URL poll, stack of {}, CPU ms', less=10),
    _Row('poll-large', '  against the RPC floor', within=(1.5, 'floor-rpc')),
    # "The same", give or take the noise between two samples.
    _Row('poll-huge', 'POLL_URL poll, stack of {}, CPU ms',
         within=(1.2, 'poll-large')),
    _Row('poll-cfn', 'CFN poll, stack of {}, CPU ms', less=2),
    _Row('poll-heat', 'heat poll, stack of {}, CPU ms', less=4),
    _Row('signal', 'URL_SIGNAL request, stack of {}, CPU ms', less=8),
    _Row('handle', "Handle's signal, stack of {}, CPU ms", less=20),
    _Row('handle-cached', '  with the outputs cached', less=20),
    _Row('wait', '{} deployments waiting, CPU ms each second', less=20),
    _Row('chain', 'Each link of a chain of {}, ms', less=3),
    _Row('rollout', 'Rollout to {} servers, s', less=5),
    _Row('crowd-unpublished', '{} waiting on one engine: unpublished',
         below=1),
    _Row('crowd-memory', "  the engine's memory, MB", below=1000),
    _Row('crowd-neighbour', "  another project's stack, times idle", below=2),
    _Row('crowd-left', '  left once the stack is deleted', below=1),
    _Row('soak-slowest', 'Soak of {} servers: slowest poll, s', below=10),
    _Row('soak-lost', '  signals answered 2xx and lost', below=1),
    _Row('soak-unfinished', '  stacks unfinished by the next update', below=1),
    _Row('soak-rerun', '  completed runs that ran again', below=1),
)


def _number(value: float) -> str:
    return f'{value:,.0f}' if value >= 100 else f'{round(value, 2):.3g}'


def _cells(figure: figures.Figure | None) -> list[str]:
    if not figure:
        return ['', '']
    return [_number(figure.value),
            '/'.join(f'{round(calls, 1):g}' for calls in figure.calls or ())]


def _judge(row: _Row, stock: figures.Figures,
           ours: figures.Figures) -> list[str]:
    """Give the ratio, the target and the verdict."""
    our, their = ours.get(row.figure), stock.get(row.figure)
    ratio, met = None, None
    if row.less:
        target = f'{row.less:g}x less'
        if our and their and our.size == their.size:
            ratio = their.value / our.value if our.value else math.inf
            met = ratio >= row.less
    elif row.within:
        factor, other = row.within
        target = f'{factor:g}x {other}'
        if our and other in ours:
            ratio = our.value / ours[other].value
            met = ratio <= factor
    elif row.below:
        target = '0' if row.below == 1 else f'under {row.below:g}'
        met = our.value < row.below if our else None
    else:
        return ['', '', '']
    return ['' if ratio is None else _number(ratio), target,
            {True: 'met', False: 'MISSED', None: 'not compared'}[met]]


def text(stock: figures.Figures, ours: figures.Figures) -> str:
    table = prettytable.PrettyTable(
        ['Measure', 'Stock', 'Stock calls', 'Ours', 'Our calls', 'Ratio',
         'Target', 'Result'], align='r')
    table.align['Measure'] = 'l'
    for row in _ROWS:
        if figure := ours.get(row.figure) or stock.get(row.figure):
            table.add_row([row.label.format(figure.size),
                           *_cells(stock.get(row.figure)),
                           *_cells(ours.get(row.figure)),
                           *_judge(row, stock, ours)])
    notes = [f'{side} {name}: {figure.note}'
             for side, found in (('stock', stock), ('ours', ours))
             for name, figure in found.items() if figure.note]
    return '\n'.join([
        str(table),
        'Calls are SQL/RPC/Keystone, for each request, second, link or '
        'server.',
        'In the POLL_URL and URL_SIGNAL rows, stock uses its defaults.',
        f'{os.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} '
        f'GB, {platform.machine()}, Python {platform.python_version()}',
        *notes])
