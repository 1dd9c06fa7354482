---
fixes:
  - |
    A resource that stored the map of all attributes of a deployment or a group
    is not updated merely because an attribute has since left that map.
