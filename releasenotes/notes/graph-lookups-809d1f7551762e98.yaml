---
other:
  - |
    An update or a delete of a stack with many resources starts sooner.
