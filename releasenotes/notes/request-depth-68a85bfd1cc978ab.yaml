---
upgrade:
  - |
    A request whose JSON body is nested more than 100 deep gets 400. At a few
    hundred levels it used to get 500.
