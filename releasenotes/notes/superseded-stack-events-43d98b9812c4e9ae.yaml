---
fixes:
  - |
    A stack update that a newer one has superseded no longer adds a failure
    event for the stack.
upgrade:
  - |
    A client that follows events or notifications gets none for the failure of
    a stack operation that a newer one has superseded.
