---
other:
  - |
    A resource plug-in can give an attribute's schema ``named_only=True``. The
    attribute is then left out of ``get_attr`` with no attribute name, and is
    not required of a provider template, so adding it changes no stack.
