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
    A wait condition handle takes its own token or signed URL for as long as it
    lives, so a server that is added after these have expired is counted. This
    holds for existing handles too, and no user data changes.
upgrade:
  - |
    Revoking a handle's token, or disabling its user, no longer stops signals
    to that handle. Replace the handle to do that.
