"""Finds the encoders in every content folder, and tells whether each can run here."""

import functools
import importlib
import importlib.machinery
import importlib.util
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from medomni.core.content import list_content, name_clash
from medomni.core.contracts.container_api import RuntimeInfo
from medomni.core.contracts.model_card import SLUG_PATTERN, CardFile, ModelCard, OptionValue
from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.extras import install_command
from medomni.core.files import file_sha256, json_sha256
from medomni.core.workspace import Workspace
from medomni.perception.encoder import Encode
from medomni.perception.refusals import BadOptions, NotRunnable, UnknownEncoder
from medomni.perception.weights import Fetched, fetch_command, fetched


def check_name(name: str) -> None:
    if not re.fullmatch(SLUG_PATTERN, name):
        raise MedOmniError(f"{name!r} cannot name an encoder. Use lower-case letters, digits and hyphens.")


def _version(module: str) -> str | None:
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:
        return None


@dataclass
class Encoder:
    """One implementation, with its card for each family."""

    workspace: Workspace
    folder: Path
    file: CardFile
    bases: tuple["Encoder", ...] = ()  # Those that it builds on.

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def module(self) -> str:
        return self.file.code.partition(":")[0]

    @functools.cached_property
    def cards(self) -> dict[str, ModelCard]:
        return {card.family: card for card in self.file.cards(self.name)}

    @property
    def data(self) -> Path | None:
        return self.folder / self.file.data if self.file.data else None

    @functools.cached_property
    def _source(self) -> Path | None:
        if self.module.endswith(".py"):
            return self.folder / self.module if (self.folder / self.module).is_file() else None
        try:
            spec = importlib.util.find_spec(self.module)
        except ImportError:
            return None
        return Path(spec.origin) if spec and spec.origin else None

    @property
    def has_code(self) -> bool:
        return self._source is not None

    @functools.cached_property
    def code_sha256(self) -> str:
        """Covers the code's neighbours, which it may import, unless those are all of site-packages."""
        assert self._source
        neighbours = self._source.parent.glob("*.py") if "." in self.module else [self._source]
        files = {path.name: file_sha256(path) for path in [*neighbours, *filter(None, [self.data])]}
        files |= {base.name: base.code_sha256 for base in self.bases}
        versions = {module: _version(module) for module in self.file.runtime.modules}
        return json_sha256([self.file.model_dump(mode="json"), files, versions])

    @property
    def can_be_built_on(self) -> bool:
        """What builds on a trained encoder would carry that one's patients past the check of its own."""
        return not (self.file.trained_on or self.file.builds_on)

    def weights(self) -> Fetched | None:
        return fetched(self.workspace, self.name) if self.file.weights else None

    def obstacle(self) -> str | None:
        """Why it cannot run on this machine, with the commands that mend that."""
        if not self.has_code:
            return f"The code of {self.name}, {self.module}, is missing. Correct `code` in its card."
        if self.data and not self.data.is_file():
            return f"{self.name} lacks {self.data.name} beside its card. Copy or train it again."
        if inherited := next(filter(None, (base.obstacle() for base in self.bases)), None):
            return f"{self.name} builds on another encoder. {inherited}"
        runtime, lacks, commands = self.file.runtime, [], []
        if missing := [module for module in runtime.modules if not importlib.util.find_spec(module)]:
            lacks += missing
            if runtime.extra:
                commands.append(install_command(runtime.extra))
        if self.file.weights and not self.weights():
            lacks.append("its weights")
            commands.append(fetch_command(self.name, self.file.weights))
        if not lacks:
            return None
        # A module's name need not be its package's, and a guess could install a stranger's.
        steps = ["Install what provides it."] if missing and not runtime.extra else []
        if commands:
            steps.append(f"Run `{' && '.join(commands)}`.")
        return " ".join([f"{self.name} lacks {', '.join(lacks)}.", *steps])

    def runtime(self) -> RuntimeInfo:
        if obstacle := self.obstacle():
            raise NotRunnable(obstacle)
        weights = self.weights()
        return RuntimeInfo(
            code_sha256=self.code_sha256,
            weights_sha256=weights.sha256 if weights else None,
            model=weights.model if weights else None,
        )

    @functools.cached_property
    def function(self) -> Encode:
        if self.module.endswith(".py"):
            # A package of its own for each version of the folder, so that `from . import helper` works.
            package = f"_medomni_encoder_{self.code_sha256[:16]}"
            spec = importlib.machinery.ModuleSpec(package, None, is_package=True)
            spec.submodule_search_locations = [str(self.folder)]
            sys.modules.setdefault(package, importlib.util.module_from_spec(spec))
            module = importlib.import_module(f"{package}.{self.module.removesuffix('.py')}")
        else:
            module = importlib.import_module(self.module)
        function: Encode = getattr(module, self.file.code.partition(":")[2])
        return function


def checked_options(card: ModelCard, given: Mapping[str, object]) -> dict[str, OptionValue]:
    """The card's defaults, changed by `given`. Nothing that the card does not list gets through."""
    options = {name: option.default for name, option in card.options.items() if option.default is not None}
    for name, value in given.items():
        if name not in card.options:
            known = ", ".join(card.options) or "none"
            hint = did_you_mean(name[:80], card.options) or f" Its options: {known}."
            raise BadOptions(f"{card.id} has no option {name[:80]!r}.{hint}")
        try:
            options[name] = card.options[name].convert(value)
        except ValueError as error:
            raise BadOptions(f"The option {name!r}: {error}") from None
    return options


def _check_base(name: str, file: CardFile, base: Encoder) -> None:
    if not base.can_be_built_on or not file.families.keys() <= base.cards.keys():
        raise MedOmniError(
            f"{name} cannot build on {base.name}. In `builds_on`, name encoders that read its families, "
            "are not trained, and build on no other."
        )


class Catalogue:
    """Each card is read once, when it is first needed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._paths = list_content(workspace, "encoders/*/card.yaml", lambda path: path.parent.name)
        self._read: dict[str, Encoder] = {}

    @property
    def names(self) -> list[str]:
        return sorted(self._paths)

    def encoder(self, reference: str) -> Encoder:
        """The encoder of that name, or that has a card of that id."""
        name = reference.rpartition("__")[2]
        if name not in self._read:
            folder, file = self._card_file(name)
            bases = tuple(Encoder(self._workspace, *self._card_file(base)) for base in file.builds_on)
            for base in bases:
                _check_base(name, file, base)
            self._read[name] = Encoder(self._workspace, folder, file, bases)
        return self._read[name]

    def _card_file(self, name: str) -> tuple[Path, CardFile]:
        if name not in self._paths:
            hint = did_you_mean(name, self._paths) or " `medomni perception encoders` lists them."
            raise UnknownEncoder(f"There is no encoder named {name!r}.{hint}")
        path, *others = self._paths[name]
        if others:
            raise name_clash("encoder", name, path, others[0])
        check_name(name)
        return path.parent, read_yaml(path, CardFile)

    def all(self) -> list[Encoder]:
        return [self.encoder(name) for name in self.names]

    def card(self, encoder_id: str) -> ModelCard:
        family, _, name = encoder_id.rpartition("__")
        if name in self._paths and family in self.encoder(name).cards:
            return self.encoder(name).cards[family]
        known = (card.id for encoder in self.all() for card in encoder.cards.values())
        hint = did_you_mean(encoder_id, known) or " An id is <family>__<name>, as the list of encoders gives."
        raise UnknownEncoder(f"There is no encoder {encoder_id!r}.{hint}")
