"""Finds a package's tables among the schemas of a database."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from medomni.core.contracts.dataset import DatasetPackage, RowSource
from medomni.core.errors import MedOmniError, unknown
from medomni.core.storage.database import Database, Relation


def _folders(source: RowSource) -> set[str]:
    """What a schema that holds it would be named after: `hosp` and `core`, for the file hosp/patients."""
    return {source.module, *(PurePosixPath(stem).parent.name.lower() for stem in source.file[:1])} - {""}


def _named_like(source: RowSource, relations: Iterable[Relation]) -> list[Relation]:
    for stem in source.file:
        if found := [one for one in relations if one.name.lower() == PurePosixPath(stem).name.lower()]:
            return found
    return []


def _only(found: list[Relation], preferred: list[Relation]) -> Relation:
    first, *others = preferred or found
    if others:
        raise MedOmniError(
            f"{first.database} holds both {first} and {others[0]}. "
            "Name each schema of your copy, and no other, with --schema."
        )
    return first


def _own_schemas(config: DatasetPackage, relations: list[Relation]) -> set[str]:
    """That of the subjects, and those named like it: `x_icu` beside `x_hosp`. Others may be other copies."""
    subjects = config.tables[config.subjects]
    if not (found := _named_like(subjects, relations)):
        return set()
    home = _only(found, [one for one in found if one.is_on_search_path]).schema
    prefixes = {home.lower().removesuffix(end) for end in _folders(subjects) if home.lower().endswith(end)}
    sources: list[RowSource] = [*config.tables.values(), *config.dictionaries.values()]
    alike = {prefix + end for prefix in prefixes for source in sources for end in _folders(source)}
    return {home} | {one.schema for one in relations if one.schema.lower() in alike}


def find_relations(config: DatasetPackage, database: Database, schemas: Sequence[str]) -> dict[str, Relation]:
    """By table or dictionary, for those that are there."""
    relations = database.relations()
    for schema in set(schemas) - (present := {one.schema for one in relations}):
        raise unknown(f"schema with tables in {database}", schema, present)
    own = set(schemas) or _own_schemas(config, relations)
    relations = [one for one in relations if one.schema in own]
    sources = config.sources
    return {
        name: _only(found, [one for one in found if one.schema.lower().endswith(tuple(_folders(source)))])
        for name, source in sources.items()
        if (found := _named_like(source, relations))
    }
