---
fixes:
  - |
    A wait condition reports a failure whose reason is not a string, or holds
    text that the database cannot store.
