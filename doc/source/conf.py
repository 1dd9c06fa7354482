# SPDX-License-Identifier: Apache-2.0

project = 'heat-signals'
extensions = ['reno.sphinxext']
# That index is for Heat's own manual, where these pages also appear.
exclude_patterns = ['deployments/index.rst']
