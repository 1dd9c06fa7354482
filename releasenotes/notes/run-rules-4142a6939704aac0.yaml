---
other:
  - |
    Each run of a software deployment has a declared state, and a code that
    says why it ended. The codes never change, so programs should read them
    rather than the words of a status reason.
