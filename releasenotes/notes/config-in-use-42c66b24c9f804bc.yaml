---
fixes:
  - |
    Deleting a software config that a deployment uses now fails with 409
    instead of 500.
upgrade:
  - |
    A client that took 500 to mean that a software config is in use must look
    for 409.
