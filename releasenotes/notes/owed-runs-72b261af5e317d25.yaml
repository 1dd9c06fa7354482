---
fixes:
  - |
    An update after a failed or cancelled software deployment now runs it again
    in place, with the action that failed. It used to replace the deployment,
    which could run nothing, or run the old ``DELETE`` after the new
    ``CREATE``.
