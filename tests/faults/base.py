# SPDX-License-Identifier: Apache-2.0

"""Tests that have a cloud to themselves, to break and reconfigure."""

import sqlalchemy

from heat_sandbox import configs
from tests.agents import base


class FaultTest(base.AgentTest):
    def restart(self, *names, heat=None):
        for process in [self.cloud.start(name, heat) for name in names]:
            process.wait_until_ready()

    def heat_processes(self):
        return [process.name for process in self.cloud.started()
                if process.name.startswith('heat')]

    def kill(self, *names):
        for name in names:
            self.cloud.process(name).stop()
        self.addCleanup(lambda: self.restart(*(
            name for name in names if not self.cloud.process(name).running())))

    def configure(self, project, sections):
        """Restart with more settings, until the test ends."""
        names = self.heat_processes() if project == 'heat' else [project]
        path = self.cloud.folder / f'{project}.conf.d/test.conf'
        self.addCleanup(self.restart, *names)
        self.addCleanup(path.unlink)
        configs.write_ini(path, sections)
        self.restart(*names)

    def database(self):
        return sqlalchemy.create_engine(
            self.cloud.settings.options.database
            or f'sqlite:///{self.cloud.folder}/heat.db',
            poolclass=sqlalchemy.NullPool)

    def sql(self, statement, **values):
        with self.database().begin() as connection:
            result = connection.execute(sqlalchemy.text(statement), values)
            return result.all() if result.returns_rows else result.rowcount
