# SPDX-License-Identifier: Apache-2.0

"""What a config runs as: a script, or a stock hook. And what that gives."""

from __future__ import annotations

import errno
import json
import os
import pathlib
import re
import subprocess
import tempfile
from typing import Any

from heat.agent import files
from heat.agent import outputs

Json = dict[str, Any]

_HOOK_FOLDERS = ('/usr/libexec/heat-config/hooks',
                 '/var/lib/heat-config/hooks')
# Linux's limit on one variable, with its name.
_LONGEST_VARIABLE = 128 * 1024 - 1


class Unusable(Exception):
    """Says why a config cannot run, and quotes no value."""


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return '' if value is None else json.dumps(value)


class Script:
    is_live = True
    most_output = outputs.MOST

    def __init__(self, config: Json, scratch: pathlib.Path) -> None:
        self._config = config
        self._scratch = scratch

    def start(self, env: dict[str, str],
              **options: Any) -> subprocess.Popen[bytes]:
        text = _with_unix_lines(_text(self._config['config']))
        path = self._scratch / 'script'
        files.write(path, text.encode(errors='replace'), 0o700, False)
        variables = {
            **{os.fsencode(name): os.fsencode(env[name]) for name in env},
            **dict(map(_variable, self._config['inputs'])),
            b'heat_outputs_path': bytes(self._scratch / 'output')}
        try:
            return subprocess.Popen(
                [path] if text.startswith('#!') else ['/bin/sh', path],
                env=variables, stdin=subprocess.DEVNULL, **options)
        except OSError as error:
            raise Unusable(
                'its inputs together are more than a program can be given'
                if error.errno == errno.E2BIG else
                f'the interpreter that its #! line names cannot be started: '
                f'{error.strerror}') from None

    def result(self, streams: dict[str, str], code: int) -> Json:
        paths = {each['name']: self._scratch / f'output.{each["name"]}'
                 for each in self._config.get('outputs') or ()}
        return {**{name: outputs.read(path) for name, path in paths.items()
                   if os.path.isfile(path)},
                **streams, outputs.STATUS_CODE: code}


def _with_unix_lines(text: str) -> str:
    text = text.removeprefix('\ufeff')
    first = re.search(r'\r*\n|\r', text)
    if first and first[0] != '\n':
        return re.sub(r'\r+\n?' if first[0] == '\r' else r'\r+\n', '\n', text)
    # It may be meant, or not, and a wrong guess would run another script.
    if '\r\n' in text:
        line = text.count('\n', 0, text.index('\r\n')) + 1
        raise Unusable(f'line {line} has a Windows line end, and line 1 has '
                       f'not. Save it with one kind')
    return text


def _variable(item: Json) -> tuple[bytes, bytes]:
    name, value = (text.encode(errors='replace')
                   for text in (item['name'], _text(item.get('value'))))
    if b'=' in name or b'\0' in name + value:
        raise Unusable(f'the input {item["name"]!a} cannot be a variable, '
                       f'since it has a NUL, or "=" in its name')
    if len(name) + len(value) >= _LONGEST_VARIABLE:
        raise Unusable(f'the input {item["name"]!a} has {len(value)} bytes, '
                       f'and a variable holds less than 128 KiB')
    return name, value


class Hook:
    """Its stdout is the result. Its stderr is a log that lists the inputs."""

    is_live = False
    most_output = 64 * outputs.MOST

    def __init__(self, config: Json, path: pathlib.Path) -> None:
        self._config = config
        self._path = path

    def start(self, env: dict[str, str],
              **options: Any) -> subprocess.Popen[bytes]:
        inputs = [{**item, 'value': _text(item.get('value'))}
                  if item.get('type') == 'String' else item
                  for item in self._config['inputs']]
        with tempfile.TemporaryFile(dir=options['cwd']) as stdin:
            stdin.write(json.dumps({**self._config,
                                    'inputs': inputs}).encode())
            stdin.seek(0)
            return subprocess.Popen([self._path], env=env, stdin=stdin,
                                    **options)

    def result(self, streams: dict[str, str], code: int) -> Json:
        try:
            given = json.loads(streams[outputs.STDOUT] or '{}')
        except ValueError:
            given = None
        if not isinstance(given, dict):
            given = {outputs.STDOUT: streams[outputs.STDOUT]}
        if not code or outputs.STATUS_CODE in given:
            return given
        last = streams[outputs.STDERR].strip().rpartition('\n')[2]
        return {**given, **outputs.failure(
            f'the hook {self._path.name} failed: {last}', code)}


def choose(prefix: pathlib.Path, config: Json,
           scratch: pathlib.Path) -> Script | Hook:
    if config['group'] == 'component':
        config = _part_for_action(config)
    group = config['group'] or ''
    if group == 'script':
        return Script(config, scratch)
    name = re.sub(r'[^\w-]', '', group)
    for folder in filter(None, (os.environ.get('HEAT_CONFIG_HOOKS'),
                                str(prefix / 'hooks'), *_HOOK_FOLDERS)):
        if os.path.isfile(path := pathlib.Path(folder, name)):
            return Hook(config, path)
    raise Unusable(f'this server has no hook for the group {group!a}. For a '
                   f'script, give the config the group "script"')


def _part_for_action(config: Json) -> Json:
    action = next((item.get('value') for item in config['inputs']
                   if item['name'] == 'deploy_action'), None)
    for part in config['config'].get('configs') or ():
        if action in part['actions']:
            return {**config, 'config': part['config'], 'group': part['tool']}
    raise Unusable(f'the component has no config for the action {action!a}')
