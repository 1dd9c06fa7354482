---
upgrade:
  - |
    The convergence engine now starts up to 10 independent resources of a stack
    each second, instead of one, and slows down while Heat answers late. Set
    ``resources_started_per_second = 1`` for the old pace.
