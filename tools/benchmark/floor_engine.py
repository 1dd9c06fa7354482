# SPDX-License-Identifier: Apache-2.0

"""An engine that does nothing: ``floor_engine.py ROLE FOLDER``."""

import pathlib
import sys
import threading

from oslo_config import cfg
import oslo_messaging

from heat_sandbox import processes
from heat_sandbox import settings as sandbox


class _Engine:
    def echo(self, context: object) -> dict[str, list[object]]:
        return {'deployments': []}


def main() -> None:
    role, folder = sys.argv[1], pathlib.Path(sys.argv[2])
    options = sandbox.Settings.load(folder / 'settings.json').options
    cfg.CONF([], default_config_files=[], default_config_dirs=[])
    oslo_messaging.get_rpc_server(
        oslo_messaging.get_rpc_transport(cfg.CONF, options.transport),
        oslo_messaging.Target(topic='floor', server=role), [_Engine()]).start()
    print(processes.READY, flush=True)
    threading.Event().wait()


if __name__ == '__main__':
    main()
