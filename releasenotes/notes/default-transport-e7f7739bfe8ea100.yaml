---
fixes:
  - |
    Changing ``default_deployment_signal_transport`` no longer replaces the
    members of existing deployment groups.
