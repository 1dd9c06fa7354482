---
features:
  - |
    ``OS::Heat::InstanceGroup`` and ``AWS::AutoScaling::AutoScalingGroup`` have
    the attributes ``refs``, a list of their instances' IDs, and ``refs_map``,
    a map of member names to those IDs.
