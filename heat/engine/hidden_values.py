# SPDX-License-Identifier: Apache-2.0

"""The values of hidden parameters, in a whole tree of stacks.

A value can travel anywhere in its tree, through properties and outputs. So it
is known by its text, and not by the way that it came.
"""

from collections import abc
import contextlib
import dataclasses
import json
import re
import threading
from typing import Any
from typing import TYPE_CHECKING

import cachetools
from oslo_utils import strutils

from heat.common import context
from heat.common import exception
from heat.common import masking
from heat.db import stack_trees
from heat.objects import raw_template

if TYPE_CHECKING:
    from heat.engine import stack as parser


@dataclasses.dataclass(frozen=True)
class Hidden:
    values: frozenset[str] = frozenset()
    # Where the templates' functions cut a text apart.
    delimiters: frozenset[str] = frozenset()

    def pieces(self) -> set[str]:
        if not self.delimiters:
            return set()
        cut = re.compile('|'.join(map(re.escape, self.delimiters)))
        return {piece for value in self.values for piece in cut.split(value)
                if len(piece) >= masking.SHORT}


def of_tree(cnxt: context.RequestContext, root_stack_id: str | None) -> Hidden:
    found = []
    for version in (stack_trees.templates(cnxt, root_stack_id)
                    if root_stack_id else ()):
        # An update that has just ended deletes the previous template. One that
        # Heat cannot read must not stop a signal or hide a failure.
        with contextlib.suppress(exception.HeatException):
            found.append(_of_template(cnxt, *version))
    return Hidden(frozenset().union(*(each.values for each in found)),
                  frozenset().union(*(each.delimiters for each in found)))


@cachetools.cached(cachetools.LRUCache(4096), lock=threading.Lock(),
                   key=lambda _cnxt, *version: version)
def _of_template(cnxt: context.RequestContext, stack_id: str, template_id: int,
                 updated_at: object) -> Hidden:
    row = raw_template.RawTemplate.get_by_id(cnxt, template_id)
    env = row.environment or {}
    values: set[str] = set()
    for name, schema in (row.template.get('parameters')
                         or row.template.get('Parameters') or {}).items():
        # HOT and CFN differ in the case of these words.
        schema = {key.lower(): value for key, value in schema.items()}
        if strutils.bool_from_string(schema.get('hidden')
                                     or schema.get('noecho')):
            for given in (schema.get('default'),
                          env.get('parameters', {}).get(name),
                          env.get('parameter_defaults', {}).get(name)):
                values.update(masking.leaves(
                    [given, _parsed(given, schema.get('type'))]))
    return Hidden(frozenset(values), frozenset(_delimiters(row.template)))


def _parsed(given: object, kind: object) -> object:
    """A list or JSON may have been given as text."""
    if isinstance(given, str):
        if kind in ('comma_delimited_list', 'CommaDelimitedList'):
            return given.split(',')
        if kind in ('json', 'Json'):
            with contextlib.suppress(ValueError):
                return json.loads(given)
    return None


def _delimiters(snippet: object) -> abc.Iterator[str]:
    if isinstance(snippet, list):
        for item in snippet:
            yield from _delimiters(item)
    for name, args in snippet.items() if isinstance(snippet, dict) else ():
        found: abc.Iterable[object] = ()
        if name in ('str_split', 'Fn::Split') and isinstance(args, list):
            found = args[:1]
        elif name == 'params' and isinstance(args, dict):  # of str_replace
            found = args
        yield from (each for each in found if each and isinstance(each, str))
        yield from _delimiters(args)


def _masker(cnxt: context.RequestContext,
            stack_id: str | None) -> masking.Masker:
    """This is for Heat's own words, which short values would only garble."""
    hidden = of_tree(cnxt, stack_id and stack_trees.root(cnxt, stack_id))
    return masking.Masker(each for each in hidden.values | hidden.pieces()
                          if len(each) >= masking.SHORT)


def mask_reason(stack: 'parser.Stack', reason: object) -> str:
    return _masker(stack.context, stack.id).text(str(reason))


def mask_properties(cnxt: context.RequestContext, stack_id: str,
                    properties: dict[str, Any] | None) -> Any:
    """For an event, whose inputs may have been secret when it was made."""
    return properties and _masker(cnxt, stack_id).value({
        name: masking.everything(value) if name == 'input_values' else value
        for name, value in properties.items()})
