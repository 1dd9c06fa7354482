---
fixes:
  - |
    On the convergence engine, showing a stack as an update, a suspend, a
    resume or a scaling action begins no longer leaves its outputs with their
    old values afterwards.
