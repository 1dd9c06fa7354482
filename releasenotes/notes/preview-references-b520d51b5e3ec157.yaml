---
fixes:
  - |
    An update preview no longer lists a resource as changed merely because it
    refers to another with ``get_resource``.
