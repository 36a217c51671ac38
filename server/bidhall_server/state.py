"""Building a server's components, and starting and stopping them."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from sqlalchemy.exc import DBAPIError
from starlette.concurrency import run_in_threadpool

from bidhall_server.config import ServerConfig
from bidhall_server.course.staff import issue_admin_token
from bidhall_server.course.store import CourseStore
from bidhall_server.db.database import Database, get_database_url
from bidhall_server.db.game_spool import GameSpool
from bidhall_server.db.instance_lock import InstanceLock
from bidhall_server.errors import StorageError
from bidhall_server.live.agent_registry import AgentRegistry
from bidhall_server.live.game_manager import GameManager
from bidhall_server.live.jobs.dispatcher import JobDispatcher
from bidhall_server.live.jobs.pool import JobPool
from bidhall_server.live.jobs.similarity import SimilarityRunner
from bidhall_server.live.jobs.validator import Validator
from bidhall_server.live.matchmaker import Matchmaker
from bidhall_server.live.revocation import close_revoked_connections
from bidhall_server.live.scheduler import Scheduler
from bidhall_server.live.websocket_handler import WebSocketHandler
from bidhall_server.services.competitions import CompetitionService
from bidhall_server.services.container import Services
from bidhall_server.services.games import GameService
from bidhall_server.services.records import RecordService
from bidhall_server.services.results import ResultService
from bidhall_server.services.similarity import SimilarityService
from bidhall_server.services.staff import StaffService
from bidhall_server.services.stages import StageService
from bidhall_server.services.submissions import SubmissionService
from bidhall_server.services.system import SystemService
from bidhall_server.services.teams import TeamService
from bidhall_workers.errors import WorkerError
from bidhall_workers.job_runner import JobRunner

logger = logging.getLogger("bidhall.server")
MAINTENANCE_SECONDS = 2
SPOOL_DIRECTORY_NAME = "unstored-games"


class AppState:
    """The constructor locks and migrates the database, and raises `StorageError` if it cannot."""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self.database = database = Database(get_database_url(config.data_directory, config.database_url))
        self.has_lost_lock = False
        self._instance_lock = InstanceLock(database)
        database.migrate()
        spool = GameSpool(config.data_directory / SPOOL_DIRECTORY_NAME)
        spool.recover_games(database)

        self.store = store = CourseStore(database)
        registry, schedule_needed = AgentRegistry(), asyncio.Event()
        self._job_pool = job_pool = JobPool(
            JobRunner(config.worker_count, config.cluster_address), config.get_sandbox()
        )
        similarity = SimilarityRunner(database, job_pool)
        self._dispatcher = JobDispatcher(job_pool, Validator(store, database, job_pool), similarity)
        self.game_manager = game_manager = GameManager(
            store, database, spool, registry, job_pool, schedule_needed
        )
        self._scheduler = Scheduler(
            store,
            registry,
            Matchmaker(registry, config.max_games),
            game_manager,
            self._dispatcher,
            schedule_needed,
        )
        self.websocket_handler = WebSocketHandler(store, database, registry, schedule_needed)
        store.add_listener(partial(close_revoked_connections, registry, game_manager))
        store.add_listener(lambda _: schedule_needed.set())

        games = GameService(store, database, game_manager)
        self.services = Services(
            competitions=CompetitionService(store, database, job_pool),
            submissions=SubmissionService(store, database, job_pool),
            similarity=SimilarityService(store, database, similarity),
            stages=StageService(store, registry, game_manager, config.max_games),
            results=ResultService(store, database),
            games=games,
            records=RecordService(store, database, games),
            teams=TeamService(store, database, registry),
            staff=StaffService(store, database),
            system=SystemService(store, database, game_manager),
        )
        self._tasks: list[asyncio.Task[None]] = []

    def issue_admin_token(
        self, *, renew: bool = False, save_token: Callable[[str], None] | None = None
    ) -> str | None:
        """Return a new admin token on the first start or with `renew`, unless `save_token` raises."""
        with self.database.begin_transaction() as session:
            token = issue_admin_token(session, renew=renew)
            if token and save_token:
                save_token(token)
        return token

    async def start_tasks(self, request_exit: Callable[[], None]) -> None:
        """Start playing. `request_exit` is called if another server takes over the database."""
        await self._scheduler.abort_interrupted_games()
        self._tasks = [
            asyncio.create_task(self._scheduler.run_rounds()),
            asyncio.create_task(self._maintain_database(request_exit)),
            asyncio.create_task(self._check_sandbox()),
        ]

    async def stop_tasks(self) -> None:
        """Stop playing, without waiting for a database that is down."""
        for task in self._tasks:
            task.cancel()
        self._dispatcher.cancel_jobs()
        await self.game_manager.stop_games()

    def close(self) -> None:
        self._job_pool.close()
        self._instance_lock.release()
        self.database.close()

    async def _check_sandbox(self) -> None:
        if any(competition.accepts_submissions for competition in self.store.course.competitions.values()):
            try:
                await self._job_pool.check_sandbox()
            except WorkerError as error:
                logger.error("submissions cannot be validated or played: %s", error)

    async def _maintain_database(self, request_exit: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(MAINTENANCE_SECONDS)
            try:
                await run_in_threadpool(self._instance_lock.ensure_held)
                await run_in_threadpool(self.database.flush_wal)
            except DBAPIError:
                logger.warning("the database does not answer; games go on, and are stored when it is back")
            except StorageError as error:
                logger.critical("stopping: %s", error)
                self.has_lost_lock = True
                request_exit()
                return
