# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from heat.engine import hidden_values
from heat.engine import service
from heat.tests import common
from heat.tests import generic_resource
from heat.tests import utils

TEMPLATE = {
    'heat_template_version': 'wallaby',
    'parameters': {'login': {'type': 'string', 'hidden': True}},
    'resources': {'user': {'type': 'ResourceWithPropsType', 'properties': {
        'Foo': {'str_split': [':', {'get_param': 'login'}, 1]}}}}}


class HiddenValuesTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.stack = utils.parse_stack(TEMPLATE, {'login': 'root:marigold'})
        self.patchobject(
            generic_resource.GenericResource, 'handle_create',
            side_effect=ValueError('"marigold" is too short'))

    def test_a_failure_that_quotes_one(self):
        self.stack.create()
        for failed in (self.stack, self.stack['user']):
            self.assertIn('"******" is too short', failed.status_reason)

    def test_each_part_of_a_list_or_of_json_in_either_format(self):
        for body in (
                {'heat_template_version': 'wallaby', 'parameters': {
                    'a': {'type': 'json', 'hidden': True},
                    'b': {'type': 'comma_delimited_list', 'hidden': True}}},
                {'HeatTemplateFormatVersion': '2012-12-12', 'Parameters': {
                    'a': {'Type': 'Json', 'NoEcho': 'true'},
                    'b': {'Type': 'CommaDelimitedList', 'NoEcho': True}}}):
            stack = utils.parse_stack(body, {'a': '{"key": ["foxglove"]}',
                                             'b': 'larkspur,hollyhock'})
            self.assertEqual('key ****** ******', hidden_values.mask_reason(
                stack, 'key foxglove hollyhock'))

    def test_events_shown_and_sent(self):
        self.stack.thread_group_mgr = mock.Mock()
        self.patchobject(self.stack.env, 'get_event_sinks', return_value=[1])
        self.stack.create()
        sent = str([call.args[-1] for call
                    in self.stack.thread_group_mgr.start.call_args_list])
        engine = service.EngineService('a-host', 'a-topic')
        where = self.stack.context, self.stack.identifier()
        shown = str([
            engine.list_events(*where, filters={
                'uuid': event['event_identity']['path'].split('/')[-1]})
            for event in engine.list_events(*where)])
        for text in (sent, shown):
            self.assertIn("'Foo': '******'", text)
            self.assertNotIn('marigold', text)
