---
features:
  - |
    The reason of a stack that times out while a deployment or a wait condition
    waits goes on to say what was awaited, at any depth: servers grouped by
    cause, the count of each wait condition, and other resources that were in
    progress.
upgrade:
  - |
    A program that compares a stack's reason with ``Timed out`` or ``Create
    timed out`` must now match only the beginning.
