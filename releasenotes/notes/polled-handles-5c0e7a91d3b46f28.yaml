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
  - |
    A signal on Zaqar is deleted only once Heat has stored it. A result in Swift
    is taken even if Heat gave up on its run before it had looked.
upgrade:
  - |
    A malformed signal on Swift or Zaqar now leaves its wait condition waiting,
    where it used to fail it. Heat also leaves the latest version of a handle's
    Swift object in place.
