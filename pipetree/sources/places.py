"""Where a table's source is, which can be known without an engine."""

from collections.abc import Mapping

from pipetree.config.pipeline import Pipeline
from pipetree.config.secrets import Secret, reveal
from pipetree.config.tables import Source, Table
from pipetree.masking import hide
from pipetree.platforms import Platform
from pipetree.storage.files import Files


class Places:
    pipeline: Pipeline
    platform: Platform
    table: Table

    def files(self, path: str) -> Files:
        raise NotImplementedError

    @property
    def source(self) -> Source:
        assert self.table.source
        return self.table.source

    def text(self, value: str | Secret) -> str:
        text = reveal(value, self.platform).replace("{object}", self.source.object)
        return hide(text) if isinstance(value, Secret) else text

    def locate(self, path: str | Secret, text: str | None = None) -> str:
        """Where the path, or the part of its text that is given, leads. What comes of a secret stays one."""
        text = self.text(path) if text is None else text
        located = self.pipeline.locate(text).rstrip("/") or "/"
        return hide(located) if isinstance(path, Secret) and text.strip("./") else located

    def options(self, values: Mapping[str, str | Secret | None]) -> dict[str, str]:
        return {key: self.text(value) for key, value in values.items() if value is not None}
