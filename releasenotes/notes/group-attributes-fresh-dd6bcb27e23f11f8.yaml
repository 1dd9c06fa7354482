---
fixes:
  - |
    On the legacy engine, resources that use the attributes of a scaling group
    or an instance group see its new members in the update that resizes it.
    Those that use the attributes of a deployment group's members likewise see
    the new values in the update that changes them.
upgrade:
  - |
    On the legacy engine, resources that use a group's attributes change in the
    same update as the group, and no longer in the next one.
