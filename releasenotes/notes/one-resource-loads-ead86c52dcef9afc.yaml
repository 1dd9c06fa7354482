---
other:
  - |
    The engine takes less time and memory for each resource of a large stack.
