# SPDX-License-Identifier: Apache-2.0

"""Answering poll URLs, and getting the news that lets answers be kept."""

import threading
import time

from oslo_config import cfg
from oslo_log import log as logging

from heat.api.guest import answers
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.rpc import software as rpc

cfg.CONF.import_group('capability_urls', 'heat.common.config')

LOG = logging.getLogger(__name__)

# The agent waits 10 s for a poll, which is time for two calls.
_PATIENCE = 8.0
_TRY_SECONDS = _PATIENCE / 2
# Even late news lets the servers that have a run through to an engine.
_LATE_NEWS_SECONDS = 15
_BETWEEN_QUESTIONS = 1.0
# With no poll for this long, it stops asking.
_IDLE_SECONDS = 60.0


class Polls:
    """Shared by the threads of one process."""

    def __init__(self) -> None:
        self._answers = answers.Answers(
            cfg.CONF.capability_urls.kept_answers_mb * 1024 * 1024)
        self._news = threading.Condition()
        self._is_asking = False
        self._polled_at = 0.0
        self._unanswered_since: float | None = None

    def is_valid(self, url: rpc.PollUrl) -> bool:
        """Tell whether a URL was good when it was last polled here."""
        with self._news:
            return self._answers.is_valid(url)

    def kept(self, url: rpc.PollUrl) -> bytes | None:
        """Answer a poll, if that takes no engine and no waiting."""
        with self._news:
            self._polled_at = time.monotonic()
            self._keep_asking()
            return self._answers.serve(url, self._polled_at)

    def answer(self, url: rpc.PollUrl, request_id: str | None,
               may_be_kept: bool) -> bytes:
        with self._news:
            polled_at = self._polled_at = time.monotonic()
            self._keep_asking()
            if may_be_kept:
                self._await_news(url, polled_at)
                if body := self._answers.serve(url, polled_at):
                    return body
            fetch = self._answers.begin(url, time.monotonic())
        try:
            answer: rpc.PollAnswer = rpc.call_insistently(
                context.RequestContext(is_admin=False, request_id=request_id),
                'fetch_poll', 2, _PATIENCE, url=url)
        except BaseException as error:
            with self._news:
                if isinstance(error, exception.NotFound):
                    self._answers.refused(fetch)
                else:
                    self._answers.abandoned(fetch)
            raise
        with self._news:
            self._answers.answered(fetch, answer, time.monotonic())
        return answer['metadata'].encode()

    def _await_news(self, url: rpc.PollUrl, polled_at: float) -> None:
        """Late news means a busy engine, which more calls would not help."""
        since = min(polled_at, self._unanswered_since or polled_at)
        if not self._news.wait_for(
                lambda: not self._answers.must_await_news(url, polled_at),
                since + _PATIENCE - polled_at):
            raise exception.ServiceUnavailable(
                reason=_('heat-engine did not answer.'))

    def _keep_asking(self) -> None:
        # Started by a poll, since a thread would not survive uWSGI's fork.
        if not self._is_asking:
            threading.Thread(target=self._ask_until_idle, name='poll-news',
                             daemon=True).start()
            self._is_asking = True

    def _ask_until_idle(self) -> None:
        cnxt = context.RequestContext(is_admin=False)
        has_failed = False
        while question := self._next_question():
            try:
                news = rpc.client(
                    timeout=_LATE_NEWS_SECONDS if has_failed else _TRY_SECONDS
                ).call(cnxt, 'poll_news', batch=question.batch,
                       polled=question.polled, unverified=question.unverified,
                       seconds_ago=question.seconds_ago)
                with self._news:
                    self._answers.learn(question, news)
                    self._unanswered_since = None
                    self._news.notify_all()
                has_failed = False
            except Exception as error:
                if not has_failed:
                    LOG.warning('No news of servers from heat-engine (%s). '
                                'Polls get 503 unless it comes soon.',
                                type(error).__name__)
                has_failed = True
            time.sleep(max(0, question.asked_at + _BETWEEN_QUESTIONS
                           - time.monotonic()))

    def _next_question(self) -> answers.Question | None:
        with self._news:
            now = time.monotonic()
            if now - self._polled_at > _IDLE_SECONDS:
                self._is_asking, self._unanswered_since = False, None
                return None
            self._unanswered_since = self._unanswered_since or now
            return self._answers.question(now)
