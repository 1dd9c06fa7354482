---
features:
  - |
    ``OS::Heat::WaitConditionHandle`` has a new ``signal_transport``,
    ``URL_SIGNAL``. Its ``curl_cli``, ``endpoint`` and ``signal`` attributes
    work until the handle is deleted, and it creates no Keystone user. Changing
    the transport replaces a handle, and with it any server whose user data
    holds its URL.
fixes:
  - |
    A wait condition handle whose signed URL has expired takes that URL for as
    long as it lives, as it does its token.
