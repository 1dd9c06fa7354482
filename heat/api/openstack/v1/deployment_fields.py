# SPDX-License-Identifier: Apache-2.0

"""What the fields of a software deployment request may hold."""

from collections import abc
from typing import Any

import jsonschema

from heat.common import exception
from heat.common.i18n import _

STATUSES = ('IN_PROGRESS', 'COMPLETE', 'FAILED')
_ACTIONS = ('INIT', 'CREATE', 'UPDATE', 'DELETE', 'SUSPEND', 'RESUME',
            'ROLLBACK', 'ADOPT', 'SNAPSHOT', 'CHECK', 'RESTORE')

# A schema, and how to say it.
Rule = tuple[dict[str, Any], str]


def one_of(values: abc.Sequence[str]) -> Rule:
    return {'enum': list(values)}, _('one of %s') % ', '.join(values)


def _storable(length: int) -> str:
    """Match what fits a column: no NUL, and no half of a surrogate pair."""
    return r'^[^\x00\ud800-\udfff]{1,%d}\Z' % length


def _identifier(length: int) -> Rule:
    return ({'type': 'string', 'pattern': _storable(length)},
            _('an ID of at most %d characters') % length)


ID, LONG_ID = _identifier(36), _identifier(255)
WHOLE_NUMBER: Rule = ({'type': 'string', 'pattern': r'^[0-9]{1,9}\Z'},
                      _('a whole number'))
_MAP: Rule = {'type': 'object'}, _('a map')
_WORD: Rule = ({'type': ['string', 'number', 'boolean'],
                'pattern': _storable(255)},
               _('text of at most 255 characters'))
ACTION = _ACTION, _ACTION_TEXT = one_of(_ACTIONS)

RULES: dict[str, Rule] = {
    'config_id': LONG_ID,
    'server_id': ID,
    'stack_user_project_id': _identifier(64),
    'output_values': _MAP,
    'status': _WORD,
    'action': _WORD,
}
# With a signal_transport Heat starts a run, and so acts on these fields.
# Without one it only keeps them for the caller.
_RUN_RULES: dict[str, Rule] = {
    'input_values': _MAP,
    'status': one_of(STATUSES),
    # heat-tempest-plugin's interoperability tests send ACTION0 and ACTION1.
    'action': ({'anyOf': [_ACTION, {'type': 'string',
                                    'pattern': r'^ACTION[0-9]{1,9}\Z'}]},
               _ACTION_TEXT),
}


def check(body: abc.Mapping[str, Any], rules: abc.Mapping[str, Rule],
          required: abc.Collection[str] = ()) -> None:
    for field, (schema, expected) in rules.items():
        value = body.get(field)
        # Clients send an empty value for a field that they leave unset.
        if value in (None, '', [], {}) and field not in required:
            continue
        if not jsonschema.Draft7Validator(schema).is_valid(value):
            raise exception.Invalid(
                reason=_('"%(field)s" must be %(expected)s.')
                % {'field': field, 'expected': expected})


def refuse_unknown(given: abc.Iterable[str],
                   known: abc.Collection[str]) -> None:
    """A misspelt filter would list everything, and a limit limit nothing."""
    for field in given:
        if field not in known:
            raise exception.Invalid(
                reason=_('%(field)s is not one of %(known)s.')
                % {'field': ascii(field[:60]), 'known': ', '.join(known)})


def _rules(body: abc.Mapping[str, Any],
           ignored: abc.Container[str]) -> dict[str, Rule]:
    rules = {**RULES, **_RUN_RULES} if body.get('signal_transport') else RULES
    return {field: rules[field] for field in rules if field not in ignored}


def check_create(body: abc.Mapping[str, Any]) -> None:
    check(body, _rules(body, ignored=['output_values']),
          required=['config_id', 'server_id'])


def check_update(body: abc.Mapping[str, Any]) -> None:
    check(body, _rules(body, ignored=['server_id', 'stack_user_project_id']))
