---
fixes:
  - |
    A deployment no longer vanishes from its server's metadata when a wait
    condition handle is signalled at the same moment.
