# SPDX-License-Identifier: Apache-2.0

"""The tables of runs, servers and engines, which many modules share.

A table with a single purpose is declared beside its queries. None has a
foreign key to Heat's other tables, so that a Heat which does not know of them
can still delete and purge. Times are in UTC.
"""

import datetime
import importlib
import pkgutil
from typing import Any
import uuid

import sqlalchemy
from sqlalchemy.dialects import mysql
from sqlalchemy import orm

from heat.db import software
from heat.db.software import encryption
from heat.db import types

# MySQL keeps whole seconds unless it is asked for more.
TIME = sqlalchemy.DateTime().with_variant(mysql.DATETIME(fsp=6), 'mysql')
# SQLite numbers only a key that is a plain integer.
SERIAL = sqlalchemy.BigInteger().with_variant(sqlalchemy.Integer, 'sqlite')


def text(length: int, **options: Any) -> orm.MappedColumn[Any]:
    return orm.mapped_column(sqlalchemy.String(length), **options)


# Statements that are built once are given the time under this name.
NOW = sqlalchemy.bindparam('now', type_=TIME)


class Base(orm.DeclarativeBase):
    type_annotation_map = {datetime.datetime: TIME, str: sqlalchemy.Text}


def metadata() -> sqlalchemy.MetaData:
    """Describe every table of this package, wherever it is declared."""
    for module in pkgutil.iter_modules(software.__path__):
        importlib.import_module(f'{software.__name__}.{module.name}')
    return Base.metadata


class Run(Base):
    """One execution of a deployment on its server, made or still owed."""

    __tablename__ = 'software_run'
    __table_args__ = (
        sqlalchemy.Index('ix_software_run_project', 'project_id',
                         'started_at'),
        sqlalchemy.Index('ix_software_run_started', 'started_at'),
        sqlalchemy.Index('ix_software_run_state', 'state', 'started_at'),
        sqlalchemy.Index('ix_software_run_project_state', 'project_id',
                         'state', 'started_at'),
        sqlalchemy.Index('ix_software_run_root', 'root_stack_id',
                         'started_at'),
        sqlalchemy.Index('ix_software_run_in_use', 'is_latest',
                         'is_last_attempt'),
        sqlalchemy.Index('ix_software_run_rollout', 'rollout_id', 'position'),
        sqlalchemy.Index('ix_software_run_queue', 'rollout_id', 'state',
                         'position'),
        sqlalchemy.Index('ix_software_run_script', 'server_id',
                         'script_state'),
        sqlalchemy.Index('ix_software_run_server', 'server_id', 'started_at'))

    id: orm.Mapped[str] = text(36, primary_key=True,
                               default=lambda: str(uuid.uuid4()))
    # Each write requires the version that was read, so one of two rivals wins.
    version: orm.Mapped[int] = orm.mapped_column()
    __mapper_args__ = {'version_id_col': version}

    project_id: orm.Mapped[str] = text(64)
    deployment_id: orm.Mapped[str] = text(36, index=True)
    # The agent runs each config once, so this is the server's name for a run.
    config_id: orm.Mapped[str | None] = text(36)
    server_id: orm.Mapped[str] = text(36)
    server_name: orm.Mapped[str | None] = text(255)
    stack_id: orm.Mapped[str | None] = text(36, index=True)
    root_stack_id: orm.Mapped[str | None] = text(36, index=True)
    resource_name: orm.Mapped[str | None] = text(255)
    action: orm.Mapped[str | None] = text(255)

    state: orm.Mapped[str] = text(16)
    code: orm.Mapped[str | None] = text(32)
    reason: orm.Mapped[str | None]
    transitions: orm.Mapped[list[dict[str, str | None]]] = orm.mapped_column(
        types.Json)
    # Why a signal was turned away, if one was.
    refusal: orm.Mapped[str | None]

    # The deployment's own row describes this run.
    is_latest: orm.Mapped[bool] = orm.mapped_column(default=False)
    # It is its resource's last CREATE, UPDATE or DELETE, and so tells what the
    # server is still owed.
    is_last_attempt: orm.Mapped[bool] = orm.mapped_column(default=False)
    # If it ends unanswered, it leaves its server's list.
    is_standalone: orm.Mapped[bool] = orm.mapped_column(default=False)

    # Digests of the script with its values, and of the resource's definition.
    content: orm.Mapped[str | None] = text(64)
    # Until a rerun is published, the latter is the traversal that may do it.
    definition: orm.Mapped[str | None] = text(64)
    # For a deferred run: the content that the server was up to date with.
    baseline: orm.Mapped[str | None] = text(64)

    timeout: orm.Mapped[int | None]
    delivery_timeout: orm.Mapped[int | None]
    heartbeat_timeout: orm.Mapped[int | None]
    fail_if_lost: orm.Mapped[bool | None]
    # For fail_if_lost: the prompt answers that have held it since its last
    # progress note.
    times_served: orm.Mapped[int | None]
    # "defer", or null for the default, which is to wait.
    on_unreachable: orm.Mapped[str | None] = text(8)
    # The earliest limit that still applies.
    deadline: orm.Mapped[datetime.datetime | None] = orm.mapped_column(
        index=True)

    created_at: orm.Mapped[datetime.datetime]
    # When it was published or, until then, created. History is in this order.
    started_at: orm.Mapped[datetime.datetime]
    served_at: orm.Mapped[datetime.datetime | None]
    ended_at: orm.Mapped[datetime.datetime | None] = orm.mapped_column(
        index=True)
    started_by: orm.Mapped[str | None] = text(255)
    started_by_name: orm.Mapped[str | None] = text(255)
    # The IDs of the run parts with its script and its input values.
    script_id: orm.Mapped[str | None] = text(64, index=True)
    values_id: orm.Mapped[str | None] = text(64, index=True)
    ended_by: orm.Mapped[str | None] = text(255)

    # The latest text and time of its notes, and when one was last an event.
    progress: orm.Mapped[str | None]
    progress_at: orm.Mapped[datetime.datetime | None]
    progress_event_at: orm.Mapped[datetime.datetime | None]

    # Only with Heat's own agent, which names each attempt to take a run.
    claim: orm.Mapped[str | None] = text(32)
    script_state: orm.Mapped[str | None] = text(16)

    exit_code: orm.Mapped[int | None] = orm.mapped_column(
        sqlalchemy.BigInteger)
    # The outputs, and the names of those that were cut. Lists do not load it.
    output: orm.Mapped[dict[str, Any] | None] = orm.mapped_column(
        types.Json, deferred=True)

    erased_at: orm.Mapped[datetime.datetime | None]
    erased_by: orm.Mapped[str | None] = text(255)

    rollout_id: orm.Mapped[str | None] = text(36)
    position: orm.Mapped[int | None]
    # Its rollout's ID again, from when it ends until the rollout has noticed.
    news_for: orm.Mapped[str | None] = text(36, index=True)
    # A rollout deletes a run's deployment, so these two stand in for it: the
    # outputs before they were cut, and a digest of the signal and its token.
    whole_output: orm.Mapped[dict[str, Any] | None] = orm.mapped_column(
        types.Json, deferred=True)
    receipt: orm.Mapped[str | None] = text(64)


class Rollout(Base):
    """One config, run on many servers in order."""

    __tablename__ = 'software_rollout'
    __table_args__ = (
        sqlalchemy.Index('ix_software_rollout_project', 'project_id',
                         'created_at'),)

    id: orm.Mapped[str] = text(36, primary_key=True)
    version: orm.Mapped[int] = orm.mapped_column(default=0)
    project_id: orm.Mapped[str] = text(64)
    # Tells a repeat of its request from another that has the same key.
    request_digest: orm.Mapped[str] = text(64)
    # What its request asked for, apart from the servers and the values.
    settings: orm.Mapped[dict[str, Any]] = orm.mapped_column(types.Json)
    # The script and its values, for as long as they may have to be run.
    work: orm.Mapped[dict[str, Any] | None] = orm.mapped_column(
        encryption.Json, deferred=True)
    total: orm.Mapped[int]
    retry_of: orm.Mapped[str | None] = text(36)
    retried_as: orm.Mapped[str | None] = text(36)

    status: orm.Mapped[str] = text(16)
    # Why it starts no more runs, or none just now.
    code: orm.Mapped[str | None] = text(32)
    # Its runs by state, once it has ended.
    counts: orm.Mapped[dict[str, int] | None] = orm.mapped_column(types.Json)
    # When to look at it even if none of its runs ends.
    due_at: orm.Mapped[datetime.datetime | None] = orm.mapped_column(
        index=True)

    created_at: orm.Mapped[datetime.datetime]
    ended_at: orm.Mapped[datetime.datetime | None] = orm.mapped_column(
        index=True)
    started_by: orm.Mapped[str] = text(255)
    cancelled_by: orm.Mapped[str | None] = text(255)


class Server(Base):
    """A server that Heat delivers to: a resource, or a registered machine."""

    __tablename__ = 'software_server'
    __table_args__ = (
        sqlalchemy.Index('ix_software_server_project', 'project_id'),
        sqlalchemy.Index('ix_software_server_name', 'project_id', 'name',
                         'id'),
        sqlalchemy.Index('ix_software_server_registered', 'resource_id',
                         'project_id'))

    id: orm.Mapped[str] = text(36, primary_key=True)
    # Any project can give a resource any physical ID, by adopting it.
    project_id: orm.Mapped[str] = text(64, primary_key=True)
    resource_id: orm.Mapped[int | None] = orm.mapped_column(index=True)
    name: orm.Mapped[str | None] = text(255)
    tags: orm.Mapped[list[str] | None] = orm.mapped_column(types.Json)

    # With no resource to keep them, its poll URL's token and what that serves.
    token_digest: orm.Mapped[str | None] = text(64)
    own_metadata: orm.Mapped[dict[str, Any] | None] = orm.mapped_column(
        encryption.Json, deferred=True)

    # Digests of what Heat's own agent has in place of the poll URL's token:
    # its machine's key, and the token of that machine's present boot.
    agent_key: orm.Mapped[str | None] = text(64)
    agent_session: orm.Mapped[str | None] = text(64)
    # Its version and host name, and any other machine that claims to be it.
    agent: orm.Mapped[dict[str, Any] | None] = orm.mapped_column(types.Json)

    # A hold made through the API.
    held_at: orm.Mapped[datetime.datetime | None]
    hold_user_id: orm.Mapped[str | None] = text(255)
    hold_reason: orm.Mapped[str | None]

    # Counts the transactions that may have changed its list of deployments.
    revision: orm.Mapped[int] = orm.mapped_column(default=0)
    # The list has changed since the server last polled.
    has_news: orm.Mapped[bool] = orm.mapped_column(default=True)
    # When to send the list to Swift or Zaqar, unless it has arrived by then.
    push_at: orm.Mapped[datetime.datetime | None] = orm.mapped_column(
        index=True)

    last_poll_at: orm.Mapped[datetime.datetime | None]
    last_poll_served: orm.Mapped[bool] = orm.mapped_column(default=False)
    # How long its answer took, if that was longer than the agent waits.
    slow_poll_seconds: orm.Mapped[int | None]
    # Its last poll before the silence that Heat has given notice of.
    silent_since: orm.Mapped[datetime.datetime | None]


class ServerChange(Base):
    """A recent change to a server's metadata, or to its poll URL."""

    __tablename__ = 'software_server_change'

    id: orm.Mapped[int] = orm.mapped_column(SERIAL, primary_key=True)
    # The ID of the server's resource or, if it has none, its own.
    source: orm.Mapped[str] = text(36)
    batch: orm.Mapped[int | None] = orm.mapped_column(sqlalchemy.BigInteger,
                                                      index=True)


class Lease(Base):
    """The right of one engine to do a job, for a while."""

    __tablename__ = 'engine_lease'

    name: orm.Mapped[str] = text(32, primary_key=True)
    engine_id: orm.Mapped[str] = text(36)
    taken_at: orm.Mapped[datetime.datetime]
    expires_at: orm.Mapped[datetime.datetime]


class Engine(Base):
    """One worker process of heat-engine."""

    __tablename__ = 'engine_worker'

    id: orm.Mapped[str] = text(36, primary_key=True)
    host: orm.Mapped[str] = text(255)
    state: orm.Mapped[str] = text(16)
    # Signs of life are counted, so that no two clocks need agree on a death.
    beats: orm.Mapped[int] = orm.mapped_column(sqlalchemy.BigInteger)
    # When it last had both the broker and the database.
    reachable_at: orm.Mapped[datetime.datetime | None]
    # When it got them, after a time in which no engine had.
    back_at: orm.Mapped[datetime.datetime | None]
    ended_at: orm.Mapped[datetime.datetime | None]
    # The format that it stores. Releases before the third leave this out.
    format: orm.Mapped[int | None]
    # Counts the reports that it, or an API, was answering late.
    late_answers: orm.Mapped[int | None] = orm.mapped_column(
        sqlalchemy.BigInteger)


class Api(Base):
    """heat-api or heat-api-cfn, with all of its processes taken as one."""

    __tablename__ = 'api_service'

    name: orm.Mapped[str] = text(32, primary_key=True)
    # When one of its processes last got through to the database.
    heard_at: orm.Mapped[datetime.datetime]
    # When its last outage began, and ended.
    down_at: orm.Mapped[datetime.datetime]
    back_at: orm.Mapped[datetime.datetime]


class Recovery(Base):
    """A stack that was resumed or failed, after it had lost an engine."""

    __tablename__ = 'stack_recovery'

    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    created_at: orm.Mapped[datetime.datetime] = orm.mapped_column(index=True)
    stack_id: orm.Mapped[str] = text(36)
    stack_name: orm.Mapped[str] = text(255)
    action: orm.Mapped[str] = text(16)
    outcome: orm.Mapped[str] = text(16)
    reason: orm.Mapped[str]
