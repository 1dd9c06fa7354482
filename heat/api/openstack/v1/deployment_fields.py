# SPDX-License-Identifier: Apache-2.0

"""What the fields of a software deployment request may hold."""

from collections import abc
from typing import Any

import jsonschema

from heat.common import exception
from heat.common.i18n import _

_STATUSES = ('IN_PROGRESS', 'COMPLETE', 'FAILED')
_ACTIONS = ('INIT', 'CREATE', 'UPDATE', 'DELETE', 'SUSPEND', 'RESUME',
            'ROLLBACK', 'ADOPT', 'SNAPSHOT', 'CHECK', 'RESTORE')

# A schema, and how to say it.
Rule = tuple[dict[str, Any], str]


def one_of(values: abc.Sequence[str]) -> Rule:
    return {'enum': list(values)}, _('one of %s') % ', '.join(values)


def _identifier(length: int) -> Rule:
    return ({'type': 'string', 'pattern': r'^[ -\ud7ff]{1,%d}\Z' % length},
            _('an ID of at most %d characters') % length)


_MAP: Rule = {'type': 'object'}, _('a map')
_ACTION, _ACTION_TEXT = one_of(_ACTIONS)

RULES: dict[str, Rule] = {
    'config_id': _identifier(255),
    'server_id': _identifier(36),
    'stack_user_project_id': _identifier(64),
    'input_values': _MAP,
    'output_values': _MAP,
    'status': one_of(_STATUSES),
    # heat-tempest-plugin's interoperability tests send ACTION0 and ACTION1.
    'action': ({'anyOf': [_ACTION, {'type': 'string',
                                    'pattern': r'^ACTION[0-9]{1,9}\Z'}]},
               _ACTION_TEXT),
}


def check(body: abc.Mapping[str, Any], required: abc.Collection[str] = (),
          rules: abc.Mapping[str, Rule] = RULES) -> None:
    for field, (schema, expected) in rules.items():
        value = body.get(field)
        # Clients send an empty value for a field that they leave unset.
        if value in (None, '', [], {}) and field not in required:
            continue
        if not jsonschema.Draft7Validator(schema).is_valid(value):
            raise exception.Invalid(
                reason=_('"%(field)s" must be %(expected)s.')
                % {'field': field, 'expected': expected})
