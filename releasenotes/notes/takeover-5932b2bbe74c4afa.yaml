---
fixes:
  - |
    On the convergence engine, an update or rollback that changes or removes a
    deployment which is waiting for its server now takes over at once, instead
    of after the earlier update has timed out.
upgrade:
  - |
    A newer update no longer waits for a deployment that it changes or removes.
    The older operation's wait ends at once.
