---
features:
  - |
    ``OS::Heat::InstanceGroup`` and ``AWS::AutoScaling::AutoScalingGroup`` have
    the attributes ``refs``, a list of their instances' IDs, and ``refs_map``,
    a map of member names to those IDs.
upgrade:
  - |
    A provider template that the resource registry maps to
    ``OS::Heat::InstanceGroup`` or ``AWS::AutoScaling::AutoScalingGroup`` must
    have an output for each attribute, so it needs the outputs ``refs`` and
    ``refs_map``.
