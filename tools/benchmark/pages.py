# SPDX-License-Identifier: Apache-2.0

"""The time that a page of a list takes, as the tables grow tenfold."""

from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import rig as rigs

# Each list, and the column of its table that holds the project.
LISTS = {'servers': 'project_id', 'runs': 'project_id',
         'deployments': 'tenant'}
# The project that the tables are filled for.
_USER = 'other'
_REQUESTS = 5


def _pages(rig: rigs.Rig, name: str, share: str) -> figures.Samples:
    """Time the first page, and the one after the middle row."""
    rows = f'FROM software_{name[:-1]} WHERE {LISTS[name]} = :project'
    project = rig.cloud.session(_USER).get_project_id()
    count, = rig.database.row(f'SELECT COUNT(*) {rows}', project=project)
    middle, = rig.database.row(
        f'SELECT id {rows} ORDER BY id LIMIT 1 OFFSET {count // 2}',
        project=project)

    def read(marker: str | None) -> None:
        page = rig.request('GET', f'/software_{name}', _USER, params={
            'limit': rig.sizes.page, 'marker': marker})[f'software_{name}']
        if len(page) != rig.sizes.page:
            raise meter.BenchmarkError(f'Too few {name} to fill a page.')

    for place, marker in (('first', None), ('middle', middle)):
        figure = f'{place}-{name}-{share}'
        read(marker)
        for _ in range(rig.sizes.runs):
            with rig.measuring(figure) as usage:
                for _ in range(_REQUESTS):
                    read(marker)
            yield usage.sample(figure, count, _REQUESTS,
                               1000 * usage.seconds / _REQUESTS)


def pages(rig: rigs.Rig) -> figures.Samples:
    for share, fraction in (('tenth', 0.1), ('full', 1)):
        rig.fill(fraction)
        for name in LISTS:
            yield from _pages(rig, name, share)
