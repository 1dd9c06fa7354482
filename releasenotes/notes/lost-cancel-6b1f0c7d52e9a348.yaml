---
fixes:
  - |
    Cancelling or deleting a stack now reaches all of its resources that are in
    progress, even if another one finishes at that moment.
