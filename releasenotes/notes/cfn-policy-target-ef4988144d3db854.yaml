---
fixes:
  - |
    The CloudFormation API answered 403 to every action under the default
    policy, so servers on the default ``POLL_SERVER_CFN`` transport received no
    software deployments.
