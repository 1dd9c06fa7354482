---
features:
  - |
    Heat sends notifications when a run or a rollout ends, and when a server
    falls silent or returns.
