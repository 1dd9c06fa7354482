---
upgrade:
  - |
    ``resources_started_per_second`` does not apply to software deployments.
    Use ``rolling_update`` to limit how many servers run a script at once.
