---
fixes:
  - |
    The CloudFormation API answered 403 to every action under the default
    policy, so servers on the default ``POLL_SERVER_CFN`` transport received no
    software deployments.
upgrade:
  - |
    The CloudFormation API now allows what its default policy says it does. If
    you relied on its refusing every action, deny them in the policy file.
