---
features:
  - |
    ``OS::Heat::WaitCondition`` has a new property ``members``, and
    ``AWS::CloudFormation::WaitCondition`` has ``Members``. Given a group's
    ``refs_map`` in place of a count, the condition waits for each current
    member to signal with its name or its ID. A member that is new or replaced
    must signal, and signals from others are ignored.
  - |
    With ``min_success_percent`` (``MinSuccessPercent``), a wait condition
    completes once that share of its members or of its count has succeeded, and
    fails as soon as it no longer can.
