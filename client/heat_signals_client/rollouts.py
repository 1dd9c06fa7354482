# SPDX-License-Identifier: Apache-2.0

"""Following a rollout, which Heat carries out whether we look or not."""

from collections import abc
import datetime

from heat_signals_client import api
from heat_signals_client import live_output
from heat_signals_client import results

_STATUSES = {'QUEUED': results.WAITING, 'DEFERRED': results.WAITING,
             'PUBLISHED': results.IN_PROGRESS, 'SERVED': results.IN_PROGRESS,
             'SUCCEEDED': results.COMPLETE,
             'SKIPPED': results.SKIPPED, 'CANCELLED': results.CANCELLED}
_UNFINISHED = (results.WAITING, results.IN_PROGRESS)
# A run may be stored a little after one that ended later.
_OVERLAP = datetime.timedelta(seconds=2)
# More notes than this could not be read anyway.
_MOST_NOTES = 100


def count(rollout: api.Json, *statuses: str) -> int:
    return sum(number for state, number in rollout['counts'].items()
               if _STATUSES.get(state, results.FAILED) in statuses)


def _status(run: api.Json) -> str:
    if run['code'] == 'DEPLOYMENT_DELETED':
        return results.FAILED
    return _STATUSES.get(run['state'], results.FAILED)


class Follower:
    def __init__(self, heat: api.Heat, rollout: api.Json,
                 with_output: bool) -> None:
        self.rollout = rollout
        self._heat = heat
        self._with_output = with_output
        self._ended: dict[str, results.Result] = {}
        self._states: dict[str, str] = {}
        self._ended_since: str | None = None
        self._notes: dict[str, str] = {}
        self._only_run: str | None = None
        self._reader = live_output.Reader()

    @property
    def is_over(self) -> bool:
        return bool(self.rollout['status'] != 'IN_PROGRESS')

    def refresh(self) -> None:
        self.rollout = self._heat.rollout(self.rollout['id'])

    def new_results(self) -> abc.Iterator[results.Result]:
        ended = self.rollout['total'] - count(self.rollout, *_UNFINISHED)
        if ended <= len(self._ended):
            return
        runs = self._runs(ended_since=self._ended_since or '1970-01-01')
        yield from self._take(runs)
        if times := [run['ended_at'] for run in runs]:
            self._ended_since = (datetime.datetime.strptime(
                max(times), '%Y-%m-%dT%H:%M:%SZ') - _OVERLAP).isoformat()
        if ended > len(self._ended):
            self._ended_since = None  # one was stored later still

    def new_notes(self) -> abc.Iterator[api.Json]:
        for state in ('SERVED', 'PUBLISHED'):
            if not self.rollout['counts'][state]:
                continue
            for run in self._runs(_MOST_NOTES, state=state):
                if run['progress'] not in (None, self._notes.get(run['id'])):
                    self._notes[run['id']] = run['progress']
                    yield run

    def new_output(self) -> abc.Iterator[str]:
        """List the new lines of a script that runs on one server only."""
        if self.rollout['total'] != 1 or not (self.rollout['counts']['SERVED']
                                              or self._reader.has_begun):
            return
        self._only_run = self._only_run or self._runs()[0]['id']
        run = self._heat.run(self._only_run)
        # All of a quick script's output is in its result.
        if self._reader.has_begun or not run['ended_at']:
            for _name, text in self._reader.news(run):
                yield from text.splitlines()

    def known_results(self) -> list[results.Result]:
        return list(self._ended.values())

    def all_results(self) -> list[results.Result]:
        """Return a result for each server, in the rollout's order."""
        runs = self._runs()
        list(self._take(runs))
        return [self._ended.get(run['id']) or self._result(run)
                for run in runs]

    def _runs(self, limit: int | None = None,
              **filters: str) -> list[api.Json]:
        return self._heat.runs(limit, rollout_id=self.rollout['id'],
                               **filters)[::-1]

    def _take(self, runs: list[api.Json]) -> abc.Iterator[results.Result]:
        for run in runs:
            # A late result changes the state of a run that has ended.
            if run['ended_at'] and run['state'] != self._states.get(run['id']):
                self._ended[run['id']] = self._result(run)
                self._states[run['id']] = run['state']
                yield self._ended[run['id']]

    def _result(self, run: api.Json) -> results.Result:
        return result_of(self._heat, run, self._with_output,
                         self.rollout['keep'])


def result_of(heat: api.Heat, run: api.Json, with_output: bool,
              keeps: bool = False) -> results.Result:
    is_kept = keeps and run['config_id']
    result = results.Result(
        run['server_id'], _status(run), run['reason'] or '',
        {'deploy_status_code': run['exit_code']},
        run['deployment_id'] if is_kept else None, run['server_name'],
        dict(run))
    result.may_be_running = bool(
        run['served_at'] and run['state'] in ('CANCELLED', 'TIMED_OUT')
        and run['script_state'] not in ('STOPPED', 'ENDED'))
    result.is_stopping = run['script_state'] == 'STOPPING'
    if run['code'] == 'DEPLOYMENT_DELETED':
        result.reason = 'Someone else deleted the deployment.'
    if with_output and run['config_id'] and (
            run['script_state']
            or run['state'] in ('SUCCEEDED', 'FAILED')):
        shown = heat.run(run['id'])
        result.outputs.update(shown['output_values'] or {})
        result.is_cut = bool(shown['output_cut'])
        result.is_erased = bool(shown['erased_at'])
    return result
