"""Runs an agent: for each atom a sandbox, the doors that its arm allows, and its scaffold."""

import asyncio
import logging
import resource
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

from medomni.bench.agents.baseline import BaselineTool
from medomni.bench.agents.config import AgentSource
from medomni.bench.agents.doors.encoders import EncoderDoor, GatewayClient
from medomni.bench.agents.doors.endpoint import Endpoint
from medomni.bench.agents.doors.episode import Episode
from medomni.bench.agents.doors.keys import Keys
from medomni.bench.agents.doors.model import ModelDoor
from medomni.bench.agents.doors.outward import BEYOND_THE_MODEL, outward_reach
from medomni.bench.agents.doors.paid_replies import PaidReplies
from medomni.bench.agents.doors.prices import TIER_FIELDS, Pricing, given_pricing, listed_pricing
from medomni.bench.agents.doors.recorded import answered_api
from medomni.bench.agents.doors.sight import LEAST_TOKENS, MAX_PICTURES, PICTURES_VERSION, Sight, drawable
from medomni.bench.agents.doors.tools import ToolDoor
from medomni.bench.agents.doors.upstream import Connection
from medomni.bench.agents.doors.wire import Usage
from medomni.bench.agents.encoder_pins import hold_encoders
from medomni.bench.agents.prompts.lending import BatchPrompts
from medomni.bench.agents.prompts.writing import shell_prompt
from medomni.bench.agents.scaffolds import Desk, Scaffold, harbor
from medomni.bench.agents.verdict import judge
from medomni.bench.arms import find_arm
from medomni.bench.ledger import batch_key, run_folder
from medomni.bench.runners.base import Attempt, Batch, Outcome, Runner
from medomni.bench.sandbox.base import ENCODER_PORT, MODEL_PORT, Backend, Door, SandboxError, Spec, backend
from medomni.bench.sandbox.harbor_setup import require_harbor
from medomni.bench.sandbox.opened import Watcher
from medomni.bench.sandbox.packages import resolve
from medomni.core.built import read_references
from medomni.core.contracts.built_task import ATOM_DATA
from medomni.core.contracts.records import AgentBlock, Intelligence, Key
from medomni.core.encoder_training import encoders_training, training_of, withheld_encoders
from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.families.registry import list_families
from medomni.core.files import file_identity, folder_sha256, json_sha256
from medomni.core.workspace import Workspace

_log = logging.getLogger(__name__)

_CHARS_A_TOKEN = 3  # Tables of codes and numbers take more tokens than prose.
_TOKENS_AN_ANSWER = 100
_SOME_OF_EACH = Usage(input=3, output=1, cache_read=1, cache_write=1)


def _has_encoders(batch: Batch) -> bool:
    return batch.arm is not None and find_arm(batch.arm.arm).encoders != "none"


class AgentRunner(Runner):
    def __init__(self, workspace: Workspace, reference: str | AgentSource) -> None:
        self.workspace = workspace
        self.source = AgentSource.find(workspace, reference)
        self.config = self.source.worded
        self.settings = self.config.settings
        self._prompts: dict[Key, BatchPrompts] = {}
        if self.settings.uses_harbor:
            name = self.settings.scaffold
            hint = "" if name in harbor.TESTED else did_you_mean(name, harbor.TESTED)
            require_harbor(f"The scaffold {name!r} is not shell, prompt or command.{hint} Any other")
        self._families = list_families(workspace) if self.settings.pictures else {}
        try:
            self._baseline = BaselineTool(workspace, model) if (model := self.settings.baseline) else None
        except MedOmniError as error:
            raise MedOmniError(f"{self.source.path}: settings.baseline: {error}") from None
        self.intelligence = Intelligence(kind="agent", name=self.config.name, fingerprint=self._fingerprint())
        self.kept_in = run_folder(workspace, self.intelligence)  # Holds what all of its atoms must share.
        self.route = self.config.route
        self.worker_reference = str(self.source.path) if isinstance(reference, str) else reference
        if reach := outward_reach(self.settings.parameters):
            raise MedOmniError(f"Remove {reach} from settings.parameters: {BEYOND_THE_MODEL}")
        key_name = [self.endpoint.provider.key_name] if self.endpoint else []
        if unread := set(self.config.secrets).difference(self._door_variables(), key_name):
            _log.warning(
                f"Not used, since no key or reference enters the sandbox: {', '.join(sorted(unread))}."
            )
        self.is_free = not self.endpoint or bool(self.pricing and not self.pricing(_SOME_OF_EACH))
        if self.endpoint:
            self.destination, self.priced = self.endpoint.url, self.pricing is not None
            # A run keeps the API that it began in, even if the provider's default has changed since.
            begun = self.settings.calls_model_itself and answered_api(self.kept_in)
            self.api = begun or self.endpoint.choose_api()

    def _fingerprint(self) -> str:
        """Identifies the config, its baseline model, and how its pictures are drawn."""
        tools: list[object] = [self._baseline.intelligence.fingerprint] if self._baseline else []
        if self.settings.pictures:
            drawings = {
                id_: one.drawing.model_dump(exclude_defaults=True) for id_, one in self._families.items()
            }
            tools += [PICTURES_VERSION, {id_: drawing for id_, drawing in drawings.items() if drawing}]
        return json_sha256([self.source.fingerprint, tools]) if tools else self.source.fingerprint

    @cached_property
    def endpoint(self) -> Endpoint | None:
        return Endpoint.of(self.config) if self.config.model else None

    @cached_property
    def pricing(self) -> Pricing | None:
        if self.settings.price:
            return given_pricing(self.settings.price)
        if self.settings.parameters.keys() & TIER_FIELDS:
            return None
        if self.endpoint and self.route == "cloud" and self.endpoint.url.startswith("https:"):
            return listed_pricing(self.endpoint.served, self.endpoint.url)
        return None

    async def require_ready(self, batch: Batch, *, on_workers: bool) -> None:
        if self.endpoint:
            await Keys(self.endpoint.key(), self.settings.token_command).current()
        if self.settings.scaffold != "prompt" and not on_workers:
            with tempfile.TemporaryDirectory(dir=self.workspace.scratch) as scratch:
                await self._sandboxes(batch, Path(scratch), None)

    def refusal(self, batch: Batch) -> str | None:
        if self.settings.scaffold == "prompt" and _has_encoders(batch):
            return "The scaffold `prompt` has no tools, so it cannot use encoders. Use `shell`."
        if self._baseline and batch.arm and batch.arm.variant:
            return "The baseline has read the whole table, which a rung hides. Remove settings.baseline."
        self._prompts_of(batch)  # Examples that cannot be drawn refuse the run before it starts.
        return None

    def _prompts_of(self, batch: Batch) -> BatchPrompts | None:
        key = batch_key(replace(batch, rep=1))
        if self.settings.scaffold == "prompt" and key not in self._prompts:
            self._prompts[key] = BatchPrompts(self.workspace, self.settings, batch)
        return self._prompts.get(key)

    async def prepare(self, batch: Batch) -> None:
        if self._baseline:
            await asyncio.to_thread(self._baseline.fit, batch.task, self.kept_in)

    def least_cost(self, batch: Batch, index: int) -> float | None:
        """`prompt` reads all it is sent, for each sample. Any other reads at least its instruction twice."""
        if not self.endpoint:
            return 0.0
        assert batch.arm
        if not self.pricing:
            return None
        atom = batch.task.atom_folder(batch.arm, batch.task.content.atoms[index].atom)
        if prompts := self._prompts_of(batch):
            chars = len(prompts.writer(index).write(*prompts.read(index)))
        else:
            instruction = (atom / "instruction.md").read_text(encoding="utf-8")
            chars = 2 * len(shell_prompt(self.settings, instruction))
        cost = self.pricing(Usage(chars // _CHARS_A_TOKEN + self._picture_tokens(atom), _TOKENS_AN_ANSWER))
        return cost and cost * self.settings.samples

    def _picture_tokens(self, atom: Path) -> int:
        """The fewest tokens that one look at each of the atom's files takes."""
        if not self.settings.pictures:
            return 0
        files = drawable(read_references(atom / ATOM_DATA), self._families)
        return LEAST_TOKENS * min(len(files), MAX_PICTURES)

    @asynccontextmanager
    async def session(self, batches: Sequence[Batch], scratch: Path) -> AsyncIterator[None]:
        _allow_more_open_files()
        settings, self.scratch = self.settings, scratch
        async with AsyncExitStack() as stack:
            if self.endpoint:
                self.connection = await stack.enter_async_context(Connection.connect(self.endpoint))
            self.mount = self.source.snapshot(scratch / "agent")
            is_boxed = settings.scaffold != "prompt"
            self.backend = await self._sandboxes(batches[0], scratch, self.mount) if is_boxed else None
            if any(map(_has_encoders, batches)):
                self.gateway = await stack.enter_async_context(GatewayClient.start(self.workspace))
            tasks = {batch.task.name: batch.task for batch in batches if _has_encoders(batch)}
            self._withheld = {name: withheld_encoders(self.workspace, task) for name, task in tasks.items()}
            self._training = encoders_training(self.workspace) if tasks else []
            observable = self.backend is not None and settings.environment != "docker"
            self.watcher = stack.enter_context(closing(Watcher(scratch, observable)))
            if settings.uses_harbor:
                self.scaffold: Scaffold = stack.enter_context(harbor.scaffold(self.config))
            else:
                self.scaffold = import_module(f"medomni.bench.agents.scaffolds.{settings.scaffold}").work
            yield

    async def _sandboxes(self, batch: Batch, scratch: Path, mount: Path | None) -> Backend:
        """Start the back end and try one sandbox, so that a broken machine stops the run at its start."""
        settings = self.settings
        beside = harbor.packages(settings.scaffold) if settings.uses_harbor else []
        packages = resolve(settings.packages, beside, self.kept_in / "packages.json")
        sandboxes = backend(settings.environment)(self.workspace, scratch, packages)
        assert batch.arm
        atom = batch.task.atom_folder(batch.arm, batch.task.content.atoms[0].atom)
        await sandboxes.prove(Spec(atom, batch.task.content.limits, mount))
        return sandboxes

    def model_door(self, episode: Episode) -> ModelDoor:
        return ModelDoor(episode, self.connection, self.pricing, self.api, PaidReplies.of(episode.attempt))

    async def run(self, attempt: Attempt) -> Outcome:
        episode = Episode(attempt, self.config)
        built = attempt.batch.arm
        assert built
        identity = file_identity(episode.data)
        if await asyncio.to_thread(folder_sha256, episode.folder) != built.atom_hashes[attempt.atom.atom]:
            raise _rebuilt(attempt)
        self.source.keep_with(attempt.folder)
        if prompts := self._prompts_of(attempt.batch):
            prompts.keep_with(attempt.folder)
        encoders = None
        if episode.arm.encoders != "none":
            encoders = EncoderDoor(episode, self.gateway, self._withheld[attempt.batch.task.name])
            hold_encoders(attempt, encoders.met, keep=False)
        if encoders and episode.arm.encoders == "required" and not encoders.served:
            raise MedOmniError(
                f"{attempt.batch.label} requires an encoder, and none can run. Run `medomni doctor`."
            )
        model = self.model_door(episode) if self.config.model else None
        tools = self._tools(episode, encoders)
        outcome = Outcome(error_kind="infra", error="The attempt was interrupted.")
        try:
            async with self.watcher.watching(episode.folder) as opened:
                outcome = await self._work(
                    Desk(episode, self.scratch, None, model, tools, prompts), opened.atom
                )
        finally:
            if model:
                model.abandon()
            episode.transcript.write(attempt.folder, attempt.spend, str(episode.fatal or "") or outcome.error)
        if model:
            model.close()
        if not episode.data.exists() or file_identity(episode.data) != identity:
            episode.stop_run(_rebuilt(attempt))
        if encoders and outcome.error_kind != "infra" and not episode.fatal:
            hold_encoders(attempt, encoders.met, keep=True)
        block = AgentBlock(
            arm=built.arm,
            arm_variant=built.variant,
            encoders_served=encoders.served if encoders else (),
            encoder_calls=tuple(encoders.calls) if encoders else (),
            encoder_use=encoders.use if encoders else None,
            encoders_trained_on=training_of(encoders.answered, self._training) if encoders else (),
            files_opened=opened.result,
        )
        if episode.fatal:
            outcome = Outcome(error_kind="infra", error=str(episode.fatal), stops_run=True)
        return replace(
            outcome, flags=tuple(episode.flags), model_served=model.served if model else None, agent=block
        )

    def _tools(self, episode: Episode, encoders: EncoderDoor | None) -> ToolDoor:
        sight = Sight(episode, self._families, self.scratch) if self.settings.pictures else None
        if not self._baseline:
            return ToolDoor(encoders, sight)
        episode.flag(self._baseline.flag)
        return ToolDoor(encoders, sight, self._baseline.prediction(episode.attempt, self.kept_in))

    async def _work(self, desk: Desk, shown: Path) -> Outcome:
        async with AsyncExitStack() as stack:
            try:
                if self.backend:
                    sandbox = await stack.enter_async_context(self.backend.open(self._spec(desk, shown)))
                    desk = replace(desk, sandbox=sandbox)
                return await judge(desk, await _supervise(self.scaffold, desk))
            except SandboxError as error:
                return Outcome(error_kind="infra", error=str(error))

    def _spec(self, desk: Desk, shown: Path) -> Spec:
        env = {name: value for name, value in self.settings.env.items() if name not in self.config.secrets}
        doors: dict[int, Door] = {ENCODER_PORT: desk.tools.handle} if desk.tools != ToolDoor() else {}
        # `shell` calls the model from the host, so the code that its model writes gets no way to it.
        if desk.model and self.settings.scaffold not in ("shell", *harbor.ON_THE_HOST):
            doors[MODEL_PORT] = desk.model.handle
            env |= self._door_variables()
        episode = desk.episode
        on_excess = partial(episode.end, "agent", cause="over a sandbox limit")
        return Spec(shown, episode.limits, self.mount, env, doors, on_excess)

    def _door_variables(self) -> dict[str, str]:
        door = f"http://perception:{MODEL_PORT}"
        return {
            "OPENAI_BASE_URL": f"{door}/v1",
            "ANTHROPIC_BASE_URL": door,
            "OPENAI_API_KEY": "not-needed",
            "ANTHROPIC_API_KEY": "not-needed",
            "MEDOMNI_MODEL": (self.config.model or "").partition("/")[2],
        }


async def _supervise(scaffold: Scaffold, desk: Desk) -> str:
    """Let the scaffold work until it is done or the episode is ended for it."""
    episode = desk.episode
    episode.clock.start()
    work, over = asyncio.ensure_future(scaffold(desk)), asyncio.ensure_future(episode.over.wait())
    try:
        await asyncio.wait([work, over], return_when=asyncio.FIRST_COMPLETED)
    finally:
        episode.clock.stop()
        work.cancel()
        over.cancel()
        await asyncio.gather(work, over, return_exceptions=True)
    return episode.answer if episode.is_over else work.result()


def _rebuilt(attempt: Attempt) -> MedOmniError:
    return MedOmniError(f"{attempt.batch.task.name} was built again in mid-run. Run the command again.")


def _allow_more_open_files() -> None:
    """An atom holds about twenty, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
