---
fixes:
  - |
    A deployment on ``ZAQAR_SIGNAL`` can still be shown and signalled after a
    day, when the URL that Heat had signed for its queue expires.
