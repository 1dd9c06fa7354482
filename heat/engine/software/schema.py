# SPDX-License-Identifier: Apache-2.0

"""The properties and attributes that deployment resources have for runs."""

from heat.common.i18n import _
from heat.engine import attributes
from heat.engine import constraints
from heat.engine import properties
from heat.engine.software import holds
from heat.engine.software.rules import limits

CATCH_UP, NEXT_UPDATE, AUTOMATIC = 'catch_up', 'next_update', 'automatic'
# A group's resource data: whether its own no_new_deployments is set.
GROUP_IS_HELD = 'is_held'
LIMITS = limits.NAMES
TIMEOUT, DELIVERY_TIMEOUT, HEARTBEAT_TIMEOUT, FAIL_IF_LOST = LIMITS

ON_UNREACHABLE, WAIT, DEFER = limits.ON_UNREACHABLE, 'wait', 'defer'
MAX_FAILURES, MAX_UNREACHABLE = 'max_failures', 'max_unreachable'
SERVER_TAGS, SERVER_INPUT_VALUES = 'server_tags', 'server_input_values'
FIRST, BATCH_SIZES = 'first', 'batch_sizes'

DEFERRED_BECAUSE = 'deploy_deferred_because'
DEFERRED, HELD, SERVER_ID = ('deploy_deferred', 'deploy_held',
                             'deploy_server_id')


def _seconds(description: str) -> properties.Schema:
    return properties.Schema(
        properties.Schema.INTEGER, description, update_allowed=True,
        constraints=[constraints.Range(min=1, max=10 ** 9)],
        strict_number=True, support_status=holds.SUPPORT)


def _attribute(description: str, kind: str) -> attributes.Schema:
    return attributes.Schema(description, type=kind, named_only=True,
                             cache_mode=attributes.Schema.CACHE_NONE,
                             support_status=holds.SUPPORT)


# Changing only these runs nothing.
PROPERTIES = {
    holds.PROPERTY: holds.schema(
        _('Start no new run. Stack operations go on without it, and the '
          'first update after this is unset runs what has been missed.')),
    CATCH_UP: properties.Schema(
        properties.Schema.STRING,
        _('When a server that was held or unreachable runs what it has '
          'missed: in the next stack update, or automatically once it is '
          'back. The latter needs the convergence engine.'),
        default=NEXT_UPDATE, update_allowed=True, support_status=holds.SUPPORT,
        constraints=[constraints.AllowedValues([NEXT_UPDATE, AUTOMATIC])]),
    TIMEOUT: _seconds(
        _('Seconds to wait for the signal, from when a run is published.')),
    DELIVERY_TIMEOUT: _seconds(
        _('Seconds to wait for the server to fetch a run, from when it is '
          'published. The server must poll Heat, and not Swift or Zaqar.')),
    HEARTBEAT_TIMEOUT: _seconds(
        _('Seconds to wait for a progress note or the signal, from when the '
          'server fetches a run and again from each note.')),
    ON_UNREACHABLE: properties.Schema(
        properties.Schema.STRING,
        _('What to do if the server is silent, or does not fetch its run '
          'within delivery_timeout. With "defer" the run is withdrawn and '
          'owed, and the operation goes on. The server must poll Heat, and '
          'not Swift or Zaqar.'),
        default=WAIT, constraints=[constraints.AllowedValues([WAIT, DEFER])],
        update_allowed=True, support_status=holds.SUPPORT),
    FAIL_IF_LOST: properties.Schema(
        properties.Schema.BOOLEAN,
        _('Fail a run once the agent has moved on without signalling, as it '
          'does when a hook is missing or the server restarts. The server '
          'must poll Heat, and not Swift or Zaqar.'),
        default=False, update_allowed=True, support_status=holds.SUPPORT),
}

# A group keeps these to itself.
ONLY_OF_GROUPS = {
    SERVER_TAGS: properties.Schema(
        properties.Schema.LIST,
        _("In place of servers: deploy to all of the project's servers that "
          "have all of these tags. Each member is named by its server's ID."),
        schema=properties.Schema(properties.Schema.STRING, constraints=[
            constraints.AllowedPattern('[^,/]{1,60}')]),
        constraints=[constraints.Length(min=1, max=50)],
        update_allowed=True, support_status=holds.SUPPORT),
    SERVER_INPUT_VALUES: properties.Schema(
        properties.Schema.MAP,
        _('A map of the names of members to input values of their own, which '
          'go over input_values.'),
        update_allowed=True, support_status=holds.SUPPORT),
    MAX_FAILURES: properties.Schema(
        properties.Schema.STRING,
        _('How many members may fail without failing the group: a number, or '
          'a percentage such as "10%". They are owed their runs. The default '
          'is 0.'),
        update_allowed=True, support_status=holds.SUPPORT),
    MAX_UNREACHABLE: properties.Schema(
        properties.Schema.STRING,
        _('How many members on_unreachable may defer without failing the '
          'group: a number or a percentage. By default, a group of two or '
          'more fails only if none of its servers can be reached.'),
        update_allowed=True, support_status=holds.SUPPORT),
}

GROUP_PROPERTIES = {**PROPERTIES, **ONLY_OF_GROUPS}

ROLLING_UPDATE = {
    FIRST: properties.Schema(
        properties.Schema.LIST,
        _('Names of the members that go first, alone, in a create or an '
          'update. If one of them fails, no other starts.'),
        support_status=holds.SUPPORT),
    BATCH_SIZES: properties.Schema(
        properties.Schema.LIST,
        _('Sizes of the batches of a create or an update, such as [1, "25%"], '
          'in place of max_batch_size. The last size repeats.'),
        support_status=holds.SUPPORT),
}

ATTRIBUTES = {
    DEFERRED: _attribute(
        _('The action that the server has missed and is still owed, or null.'),
        attributes.Schema.STRING),
    DEFERRED_BECAUSE: _attribute(
        _('The code that says why the server is owed a run, or null.'),
        attributes.Schema.STRING),
    HELD: _attribute(
        _('Whether no_new_deployments is set here, or the server is held.'),
        attributes.Schema.BOOLEAN),
    SERVER_ID: _attribute(
        _('The ID of the server, which is known before anything has run.'),
        attributes.Schema.STRING),
}

GROUP_ATTRIBUTES = {
    DEFERRED_BECAUSE: _attribute(
        _('A map of names and the code that says why each server is owed a '
          'run, or null.'), attributes.Schema.MAP),
    DEFERRED: _attribute(
        _('A map of names and the action that each server has missed and is '
          'still owed, or null.'), attributes.Schema.MAP),
}
