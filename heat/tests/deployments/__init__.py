# SPDX-License-Identifier: Apache-2.0

# It chooses the threading backend, which must come before the engine's import.
from heat.tests import common  # noqa: F401
