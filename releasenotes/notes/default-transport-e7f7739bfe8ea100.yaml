---
fixes:
  - |
    Changing ``default_deployment_signal_transport`` no longer replaces the
    members of existing deployment groups.
upgrade:
  - |
    To move the members of an existing deployment group to another transport,
    set its ``signal_transport``. Changing the default no longer does that.
