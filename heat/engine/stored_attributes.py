# SPDX-License-Identifier: Apache-2.0

"""Maps of all attributes that signals.1 stored in a resource's properties.

That release gave "get_attr: [resource]" some attributes that are now given
only by name. Their going is no reason to update whatever had used the map.
"""

from heat.engine import rsrc_defn

# For each type: the names that such a map keeps, and those that it has lost.
_MAPS = (
    ({'deploy_stdout', 'deploy_stderr', 'deploy_status_code'},
     {'deploy_deferred', 'deploy_held', 'deploy_server_id'}),
    ({'deploy_stdouts', 'deploy_stderrs', 'deploy_status_codes'},
     {'deploy_deferred'}),
    ({'InstanceList'}, {'refs', 'refs_map'}),
)


def comparable(before: rsrc_defn.ResourceDefinition,
               after: rsrc_defn.ResourceDefinition
               ) -> rsrc_defn.ResourceDefinition:
    """Return the stored definition, with such maps as they would be today."""
    stored = before.freeze().render_hot().get('properties') or {}
    outdated = [name for name in stored
                if _trimmed(stored[name]) != stored[name]]
    if not outdated:
        return before
    wanted = after.freeze().render_hot().get('properties') or {}
    # A template may build a map with just those keys, and so still have them.
    trimmed = {name: _trimmed(stored[name]) for name in outdated
               if _trimmed(wanted.get(name)) == wanted.get(name)}
    today: rsrc_defn.ResourceDefinition = before.freeze(
        properties={**stored, **trimmed})
    return today


def _trimmed(value: object) -> object:
    if isinstance(value, list):
        return [_trimmed(item) for item in value]
    if not isinstance(value, dict):
        return value
    gone = next((lost for kept, lost in _MAPS
                 if kept | lost <= value.keys()), set())
    return {key: _trimmed(value[key]) for key in value if key not in gone}
