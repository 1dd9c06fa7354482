---
fixes:
  - |
    Times, URLs and type names in a nested stack's failure reason are no longer
    given a space after each colon in its parent's reason.
upgrade:
  - |
    A program that matches the failure reason of a parent stack must not expect
    a space after each colon of the nested stack's message.
