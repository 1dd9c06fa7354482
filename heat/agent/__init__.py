# SPDX-License-Identifier: Apache-2.0

"""The guest agent. It needs Python 3.9, and nothing else of Heat's."""
