---
features:
  - |
    Deployment groups take ``server_tags`` in place of ``servers``. With
    ``catch_up: automatic``, a server that comes to have the tags is deployed to
    with no update.
  - |
    Groups and rollouts take ``server_input_values``. Rollouts and the list of
    servers take ``tags``, ``tags-any`` and ``not-tags``.
