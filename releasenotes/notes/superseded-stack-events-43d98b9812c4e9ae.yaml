---
fixes:
  - |
    A stack update that a newer one has superseded no longer adds a failure
    event for the stack.
