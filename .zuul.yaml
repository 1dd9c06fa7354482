# SPDX-License-Identifier: Apache-2.0

- job:
    name: heat-signals-tox
    parent: openstack-tox
    abstract: true
    description: Base of the jobs that run suites of the test environment.
    timeout: 3600
    vars:
      tox_envlist: test
      # constraints.txt pins every dependency.
      tox_install_siblings: false

- job:
    name: heat-signals-lint
    parent: heat-signals-tox
    description: The rules of the series, flake8, Heat's guidelines and mypy.
    vars:
      tox_extra_args: -vv -- lint docs

- job:
    name: heat-signals-unit
    parent: heat-signals-tox
    description: Heat's unit tests and ours, on the composed tree.
    vars:
      tox_extra_args: -vv -- unit

- job:
    name: heat-signals-sandbox
    parent: heat-signals-tox
    description: Tools, packaging, and real agents on the embedded sandbox.
    vars:
      tox_extra_args: -vv -- tools embedded

- job:
    name: heat-signals-gerrit
    parent: heat-signals-tox
    description: Each exported commit on its own.
    vars:
      tox_envlist: gerrit

- job:
    name: heat-signals-docs
    parent: openstack-tox-docs
    description: The manual.
    vars:
      tox_install_siblings: false
      tox_skip_pdf: true

# Heat's jobs run all of heat_integrationtests, where the plugin puts ours.
- job:
    name: heat-signals-functional
    parent: heat-functional
    description: Heat's functional tests and ours, on the convergence engine.
    override-checkout: &heat_branch stable/2026.2
    vars: &with_plugin
      devstack_plugins:
        heat-signals: "https://{{ zuul.project.canonical_name }}"
      devstack_local_conf:
        post-config:
          $HEAT_CONF:
            DEFAULT:
              # The tests that expect no catch-up wait only a few seconds.
              catch_up_delay: 2
              # So that a lost wake-up fails its test.
              wait_check_interval: 1000000

- job:
    name: heat-signals-functional-legacy
    parent: heat-functional-legacy
    description: Heat's functional tests and ours, on the legacy engine.
    override-checkout: *heat_branch
    vars: *with_plugin

- project:
    check:
      jobs: &jobs
        - heat-signals-lint
        - heat-signals-unit
        - heat-signals-sandbox
        - heat-signals-gerrit
        - heat-signals-docs
        - heat-signals-functional
        - heat-signals-functional-legacy
    gate:
      jobs: *jobs
