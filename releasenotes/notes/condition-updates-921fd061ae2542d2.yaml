---
features:
  - |
    The ``count`` of ``OS::Heat::WaitCondition`` and the ``Count`` of
    ``AWS::CloudFormation::WaitCondition`` may be 0, which completes at once.
    Their timeouts update in place.
upgrade:
  - |
    Changing a wait condition's timeout no longer replaces the condition.
