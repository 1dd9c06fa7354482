# SPDX-License-Identifier: Apache-2.0

import pathlib
import sys

sys.path.append(str(pathlib.Path(__file__).parent))

project = 'heat-signals'
extensions = ['reno.sphinxext', 'run_states']
# That index is for Heat's own manual, where these pages also appear.
exclude_patterns = ['deployments/index.rst']
