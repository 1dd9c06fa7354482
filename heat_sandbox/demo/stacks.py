# SPDX-License-Identifier: Apache-2.0

"""A stack that lasts for one part of the demo, and waiting for it."""

from collections import abc
import contextlib
import secrets
import time
from typing import Any

from heatclient import exc as heat_errors

from heat_sandbox import agent
from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import settings

SERVER = {'type': 'OS::Heat::DeployedServer',
          'properties': {'software_config_transport': 'POLL_URL'}}

_PATIENCE = 120


def check(what: str, expected: object, found: object) -> None:
    if found != expected:
        raise settings.SandboxError(
            f'Expected {what} to be {expected!r}, and it is {found!r}.')


def check_says(text: str, *phrases: str) -> None:
    for phrase in phrases:
        if phrase not in text:
            raise settings.SandboxError(f'Expected to be told {phrase!r}.')


def until(cloud: sandbox_cloud.Cloud, what: str,
          probe: abc.Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not probe():
        if time.monotonic() > deadline:
            raise settings.SandboxError(
                f'Gave up waiting for {what}. See the logs in '
                f'{cloud.folder}/logs')
        time.sleep(0.3)


class Stack:
    def __init__(self, cloud: sandbox_cloud.Cloud, **sections: Any) -> None:
        self.name = f'demo-{secrets.token_hex(3)}'
        self.heat = cloud.heat()
        self._cloud = cloud
        self._template = {'heat_template_version': 'wallaby', **sections}
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> 'Stack':
        self.heat.stacks.create(stack_name=self.name, template=self._template)
        self._undo.callback(self._request, self.heat.stacks.delete)
        return self

    def __exit__(self, *error: object) -> None:
        self._undo.close()

    def until(self, what: str, probe: abc.Callable[[], object]) -> None:
        until(self._cloud, what, probe)

    def update(self, **parameters: object) -> None:
        """Return once the update has begun."""
        def beginnings() -> int:
            return len(self.heat.events.list(
                self.name, resource_status='IN_PROGRESS',
                filters={'resource_name': self.name}))
        before = beginnings()
        self._request(self.heat.stacks.update, existing=True,
                      parameters=parameters)
        self.until('the update to begin', lambda: beginnings() > before)

    def status(self) -> str:
        return str(self._show().stack_status)

    def complete(self) -> None:
        self.until(self.name, lambda: 'IN_PROGRESS' not in self.status())
        found = self._show()
        if found.status != 'COMPLETE':
            raise settings.SandboxError(
                f'{found.stack_status}: {found.stack_status_reason}')
        print(f'  {found.stack_status}')

    def output(self, key: str) -> Any:
        shown = self.heat.stacks.output_show(self.name, key)
        return shown['output']['output_value']

    def reach(self, resource: str, status: str) -> Any:
        def fetch() -> Any:
            return self.heat.resources.get(self.name, resource)

        def reached() -> bool:
            if self.status().endswith('FAILED'):
                self.complete()  # it fails with the stack's reason
            return bool(fetch().resource_status == status)
        self.until(f'{resource} to be {status}', reached)
        return fetch()

    def agent(self, resource: str) -> agent.Agent:
        """Prepare a server's agent, which stops when the stack goes."""
        self.reach(resource, 'CREATE_COMPLETE')
        server = agent.Agent.of_resource(self._cloud, self.name, resource)
        self._undo.callback(server.stop)
        return server

    def _show(self) -> Any:
        return self.heat.stacks.get(self.name, resolve_outputs=False)

    def _request(self, send: abc.Callable[..., Any], **fields: Any) -> None:
        def accepted() -> bool:
            # The legacy engine unlocks a stack a moment after it settles.
            with contextlib.suppress(heat_errors.HTTPConflict):
                send(self.name, **fields)
                return True
            return False
        self.until('the stack to be free', accepted)
