---
security:
  - |
    The value of a hidden parameter is masked in the reasons of failed stacks
    and resources, and so in events and notifications. So it is in the
    properties of an event, as is each of a deployment's ``input_values``.
