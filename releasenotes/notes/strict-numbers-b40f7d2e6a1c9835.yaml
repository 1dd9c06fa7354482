---
other:
  - |
    A resource plug-in can give a numeric property's schema
    ``strict_number=True``, so that validation refuses a boolean or NaN.
