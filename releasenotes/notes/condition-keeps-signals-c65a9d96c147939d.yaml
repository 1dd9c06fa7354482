---
fixes:
  - |
    On the legacy engine, renaming or removing a wait condition no longer
    discards the signals that its handle has received. Convergence already kept
    them. To start afresh, use a new handle.
upgrade:
  - |
    On the legacy engine, a wait condition that takes another's place now
    counts the signals that their handle already has.
