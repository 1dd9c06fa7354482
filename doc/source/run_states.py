# SPDX-License-Identifier: Apache-2.0

"""A directive that draws the states of a run from the code."""

from docutils import nodes
from docutils.parsers import rst
from sphinx import application

from heat.engine.deployments import states


def _arrows(table: dict[states.State | None, frozenset[states.State]]
            ) -> list[str]:
    lines = []
    for old, targets in table.items():
        *others, last = (state for state in states.State if state in targets)
        branches = [f'├─▶ {state}' for state in others] + [f'└─▶ {last}']
        lines += [old or '(new)', *(f'  {branch}' for branch in branches)]
    return lines


class RunStates(rst.Directive):
    def run(self) -> list[nodes.Node]:
        late = dict(sorted(states.LATE_TRANSITIONS.items()))
        text = '\n'.join([*_arrows(states.TRANSITIONS), '',
                          'While the run is still owed, by a late signal:',
                          *_arrows(late)])
        return [nodes.literal_block(text, text, language='text')]


def setup(app: application.Sphinx) -> None:
    app.add_directive('run-states', RunStates)
