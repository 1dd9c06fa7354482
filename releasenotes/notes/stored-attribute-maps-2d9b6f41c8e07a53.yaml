---
upgrade:
  - |
    ``get_attr`` with no attribute name no longer gives ``deploy_deferred``,
    ``deploy_held``, ``deploy_server_id``, ``refs`` or ``refs_map`` for the
    types that ``signals.1`` added them to. Name the attribute instead. A
    resource that stored such a map is not updated for this, unless the
    template turns the map into text, as ``str_replace`` does.
