---
upgrade:
  - |
    Each existing deployment gets a record of its last run, and none runs
    again. ``heat-manage db_sync`` does that if no older engine is running.
    Otherwise the first new engine does, once the older ones have stopped, or
    you can with ``heat-manage online_data_migrations``. So services can be
    restarted one at a time, in any order.
