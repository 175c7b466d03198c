"""Changes a YAML file that a person keeps, without losing its comments or respelling its values."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from medomni.core.contracts.reading import read_document
from medomni.core.files import write_atomically


class _TextResolver(VersionedResolver):
    """Takes `True`, `+1` and `038` for text, as the reader does."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        is_text = kind is ScalarNode and not str(tag).endswith((":null", ":merge"))
        return self.DEFAULT_SCALAR_TAG if is_text else tag


@contextmanager
def edited_yaml(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the file's fields, and save them if the block succeeds. Set values as text."""
    is_empty = read_document(path).data is None
    yaml, text = YAML(), io.StringIO()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _TextResolver, True, 110
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = {} if is_empty else next(filter(None, yaml.load_all(path.read_bytes())))
    yield document
    yaml.dump(document, text)
    write_atomically(path.resolve(), text.getvalue())
