---
fixes:
  - |
    A signal that arrives just before a wait condition's timeout is no longer
    lost.
