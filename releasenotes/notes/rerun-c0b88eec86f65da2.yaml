---
features:
  - |
    ``POST .../resources/{name}/rerun`` runs a stack's deployment or group
    again, on all of its servers or on some, with no template edit. Its policy
    rule is ``software_runs:rerun``.
