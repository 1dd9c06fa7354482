# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg
from oslo_utils import timeutils
import sqlalchemy

from heat.common import capability
from heat.db import api as db_api
from heat.db.software import models
from heat.db.software import server_changes as db_changes
from heat.db.software import servers as db_servers
from heat.engine.software import polls
from heat.engine.software import runs
from heat.engine.software import timeouts
from heat.tests.deployments import running


class NewsTest(running.RunsTest):
    def make_server(self):
        return super().make_server(software_config_transport='POLL_URL')

    def setUp(self):
        super().setUp()
        self.url = (self.server.uuid,
                    capability.digest_of(polls.url_of(self.server)))
        self.key = self.server.resource_id, self.ctx.project_id

    def poll(self):
        return polls.fetch(self.ctx, *self.url)

    def is_kept(self):
        return self.poll()['quiet_server'] == self.key

    def start_in_stack(self, **limits):
        self.target = runs.Target(
            self.ctx.project_id, self.uuid, self.server.resource_id,
            self.stack.id, self.stack.id, 'run')
        self.start(**limits)

    def assertIsNews(self, change, expected=True):
        source = self.poll()['source']
        db_changes.close_batch(self.ctx)
        batch = polls.news(self.ctx, None, [])['batch']
        change()
        # A reader may come before the change has its number, or after.
        for _reader in range(2):
            self.assertEqual([source] * expected,
                             polls.news(self.ctx, batch, [])['changed'])
            db_changes.close_batch(self.ctx)

    def test_each_change_is_news(self):
        self.assertIsNews(self.start_in_stack)
        self.assertIsNews(lambda: timeouts.set_limits(
            self.ctx, self.uuid, {'fail_if_lost': True}))
        self.assertIsNews(lambda: runs.delete(self.ctx, self.uuid, True))
        self.assertIsNews(lambda: self.server.metadata_set({'more': 1}))
        self.assertIsNews(lambda: self.server.resource_id_set('another'))
        self.assertIsNews(self.stack.delete)

    def test_a_refresh_that_changes_nothing_is_not_news(self):
        self.assertIsNews(self.server.metadata_update, expected=False)

    def test_a_reader_that_has_lost_its_place_starts_afresh(self):
        self.patchobject(db_changes, 'MOST_BATCHES', new=2)
        for source in 'abcdefgh':
            db_changes.add(self.ctx, [source])
            db_changes.close_batch(self.ctx)
        self.assertEqual(
            [None, None, {'g', 'h'}, set(), None],
            [db_changes.since(self.ctx, batch)[1]
             for batch in (None, 5, 6, 8, 9)])
        with db_api.context_manager.reader.using(self.ctx) as session:
            self.assertEqual(list('defgh'), session.scalars(
                sqlalchemy.select(models.ServerChange.source)).all())

    def test_an_answer_is_not_kept_while_its_run_can_be_withdrawn(self):
        self.assertTrue(self.is_kept())
        self.start()
        self.assertEqual([False] * 3, [self.is_kept() for _poll in range(3)])
        self.signal()
        self.assertTrue(self.is_kept())

    def test_the_poll_after_a_run_was_served_reaches_the_engine(self):
        self.start_in_stack()
        self.assertEqual([False, True], [self.is_kept() for _poll in range(2)])

    def test_polls_that_are_counted_reach_the_engine(self):
        self.start_in_stack(fail_if_lost=True)
        self.assertEqual([False] * 3, [self.is_kept() for _poll in range(3)])

    def test_an_empty_answer_does_not_hide_a_run_published_meanwhile(self):
        before = self.server_record().row
        self.start()
        self.patchobject(polls, '_polled_by', return_value=(before, '1', {}))
        self.assertFalse(self.is_kept())
        self.assertTrue(self.server_record().row.has_news)

    def reported_after(self, seconds, key=None):
        """Report a poll, and return the age of the last one on record."""
        self.pass_time(seconds)
        polls.record_quiet(self.ctx, [key or self.key], 1)
        return (timeutils.utcnow()
                - self.server_record().row.last_poll_at).total_seconds()

    def test_reported_polls_are_written_once_a_minute(self):
        self.pass_time(0)
        self.poll()
        self.assertEqual([40, 1, 41],
                         [self.reported_after(40) for _poll in range(3)])
        self.assertEqual(
            141, self.reported_after(100, (self.key[0], 'another project')))

    def test_a_long_report_is_written_in_lists_that_an_index_can_serve(self):
        self.pass_time(0)
        self.poll()
        self.pass_time(100)
        writes = self.patchobject(db_servers, 'note_polls',
                                  wraps=db_servers.note_polls)
        others = [(f'server{number}', 'a-project') for number in range(2000)]
        polls.record_quiet(self.ctx, [*others, self.key], 0)
        self.assertEqual(timeutils.utcnow(),
                         self.server_record().row.last_poll_at)
        # MariaDB's default in_predicate_conversion_threshold
        self.assertLess(max(len(call.args[1])
                            for call in writes.call_args_list), 1000)

    def test_a_late_report_does_not_say_that_a_script_is_over(self):
        cfg.CONF.set_override('server_silent_after', 3)
        self.pass_time(0)
        self.start()
        self.poll()
        self.assertEqual(5, self.reported_after(5))
        self.assertIn('no further poll', self.show()['diagnosis']['message'])

    def test_unverified(self):
        db_servers.register(self.ctx, 'project', 'machine', None,
                            token_digest='its own')
        urls = [self.url, (self.url[0], 'its own'), ('machine', 'its own'),
                ('machine', self.url[1]), ('nobody', self.url[1])]
        self.assertEqual([True, False, True, False, False],
                         polls.news(self.ctx, None, urls)['valid'])
