---
fixes:
  - |
    A request to delete a stack whose deletion is just ending no longer gets
    500.
