---
fixes:
  - |
    An ``OS::Heat::WaitConditionHandle`` with ``TEMP_URL_SIGNAL`` works. Its
    condition always failed with "Failed to parse JSON data".
  - |
    A malformed signal to a wait handle on Swift or Zaqar no longer fails the
    condition. It is refused with an event on the handle, and the condition
    goes on waiting.
  - |
    A wait condition takes all of its handle's Zaqar messages when it polls,
    where it took one each second.
upgrade:
  - |
    A malformed signal on Swift or Zaqar now leaves its wait condition waiting,
    where it used to fail it. Heat also leaves the latest version of a handle's
    Swift object in place.
