---
fixes:
  - |
    On the legacy engine, resources that use the attributes of a scaling group
    or an instance group see its new members in the update that resizes it.
