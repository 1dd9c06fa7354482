---
other:
  - |
    The engine makes fewer database queries for each resource.
