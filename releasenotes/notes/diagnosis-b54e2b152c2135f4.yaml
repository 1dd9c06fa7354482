---
features:
  - |
    A software deployment now has a ``diagnosis``, which says whether its
    server has polled, was served the run, or sent a signal that was refused.
