---
fixes:
  - |
    A stack no longer fails with "Maximum number of threads reached" after 1000
    signals or events in one engine.
