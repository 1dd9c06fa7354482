---
fixes:
  - |
    Deleting a software config that a deployment uses now fails with 409
    instead of 500.
