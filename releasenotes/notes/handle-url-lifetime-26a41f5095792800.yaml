---
fixes:
  - |
    The signed URL of a new ``AWS::CloudFormation::WaitConditionHandle``, or of
    an ``OS::Heat::WaitConditionHandle`` with ``CFN_SIGNAL``, no longer expires
    after 15 minutes. It works until the handle is deleted. Existing handles
    keep their URLs.
upgrade:
  - |
    The signed URL of a new wait handle stays a credential until the handle is
    deleted. Replace a handle whose URL has been disclosed.
