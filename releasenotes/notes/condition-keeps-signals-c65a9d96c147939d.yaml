---
fixes:
  - |
    On the legacy engine, renaming or removing a wait condition no longer
    discards the signals that its handle has received. Convergence already kept
    them. To start afresh, use a new handle.
