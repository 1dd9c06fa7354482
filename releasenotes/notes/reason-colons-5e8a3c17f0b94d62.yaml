---
fixes:
  - |
    Times, URLs and type names in a nested stack's failure reason are no longer
    given a space after each colon in its parent's reason.
