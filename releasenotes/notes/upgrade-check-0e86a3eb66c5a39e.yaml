---
upgrade:
  - |
    ``heat-status upgrade check`` now warns of legacy stacks that are in
    progress, and of settings that stop servers from polling or signalling,
    such as missing ``[ec2authtoken]`` credentials. It fails if ``heat-manage
    db_sync`` has not made the tables for runs.
