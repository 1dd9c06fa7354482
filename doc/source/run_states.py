# SPDX-License-Identifier: Apache-2.0

"""A directive that draws the transitions of a run from the code.

The drawing is text, so that the manual needs no graphviz.
"""

from collections import abc

from docutils import nodes
from docutils.parsers import rst
from sphinx import application

from heat.engine.software.rules import states

_COLUMN = 10


def draw(table: abc.Mapping[str | None, frozenset[states.State]]) -> str:
    """Give each state a row, and each that can be left a line going down."""
    sources = [state for state in (None, *states.State) if state in table]
    rows = sources + [state for state in states.State if state not in table
                      and any(state in targets for targets in table.values())]
    lines = []
    for index, state in enumerate(rows):
        row = below = ''
        has_arrow = False
        for source in sources[:index]:
            goes_on = not table[source].isdisjoint(rows[index + 1:])
            if state in table[source]:
                mark = '●'
                has_arrow = True
            else:
                mark = '│' if goes_on else '─' if has_arrow else ' '
            row += mark.ljust(_COLUMN, '─' if has_arrow else ' ')
            below += ('│' if goes_on else '').ljust(_COLUMN)
        if has_arrow:
            row = row[:-2] + '▶ '
        lines += [row + (state or '(new)'),
                  below + ('│' if state in table else '')]
    return '\n'.join(line.rstrip() for line in lines).rstrip()


class RunStates(rst.Directive):
    option_spec = {'late': rst.directives.flag}

    def run(self) -> list[nodes.Node]:
        text = draw(states.LATE_TRANSITIONS if 'late' in self.options
                    else states.TRANSITIONS)
        return [nodes.literal_block(text, text, language='text')]


def setup(app: application.Sphinx) -> None:
    app.add_directive('run-states', RunStates)
