"""Where pipetree runs, which decides where `{secret: name}` is looked up, and what a path means to Spark."""

import importlib
import importlib.util
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pipetree.errors import Code, PipetreeError


class Platform(Protocol):
    def resolve_secret(self, name: str) -> str: ...


class LocalPlatform:
    name = "local"

    def resolve_secret(self, name: str) -> str:
        variable = re.sub(r"[- ]", "_", name.upper())
        if not os.environ.get(variable):
            raise PipetreeError(
                Code.SECRET_UNSET, f"the secret {name!r} is not set; set the environment variable {variable}"
            )
        return os.environ[variable]


@dataclass(frozen=True)
class DatabricksPlatform:
    """A secret is named `scope/key`, or `key` in `secret_scope`."""

    secret_scope: str | None = None
    name = "databricks"

    def resolve_secret(self, name: str) -> str:
        scope, key = _in_store(name, self.secret_scope, "scope")
        return str(
            importlib.import_module("databricks.sdk.runtime").dbutils.secrets.get(scope=scope, key=key)
        )

    def locate(self, path: str, start: Path) -> str:
        """Spark takes a path without a scheme to be a volume's or in DBFS, which the driver sees under /dbfs."""
        seen = str(start / Path(path).expanduser())
        if _is_below(seen, "/dbfs"):
            return f"dbfs:{seen.removeprefix('/dbfs') or '/'}"
        is_the_drivers = _is_below(seen, "/Workspace") or not (
            path.startswith("/") or _is_below(seen, "/Volumes")
        )
        return f"file:{seen}" if is_the_drivers else seen


@dataclass(frozen=True)
class FabricPlatform:
    """A secret is named `vault/secret`, or `secret` in `key_vault`. A vault is a name or a URL."""

    key_vault: str | None = None
    name = "fabric"

    def resolve_secret(self, name: str) -> str:
        vault, key = _in_store(name, self.key_vault, "vault")
        url = vault.rstrip("/") if "://" in vault else f"https://{vault}.vault.azure.net"
        return str(importlib.import_module("notebookutils").credentials.getSecret(f"{url}/", key))

    def locate(self, path: str, start: Path) -> str:
        """Spark knows the default lakehouse by relative paths, and the driver sees it under /lakehouse/default."""
        if _is_below(path, "Files") or _is_below(path, "Tables"):
            return path
        seen = os.path.normpath(start / Path(path).expanduser())
        if seen.startswith("/lakehouse/default/"):
            return seen.removeprefix("/lakehouse/default/")
        return seen if path.startswith("/") else f"file:{seen}"


def detect(secret_store: str | None = None) -> Platform:
    if os.environ.get("DATABRICKS_RUNTIME_VERSION"):
        return DatabricksPlatform(secret_store)
    if "notebookutils" in sys.modules or importlib.util.find_spec("notebookutils"):
        # The stubs of this module on PyPI, for editors, have no context.
        context = getattr(getattr(importlib.import_module("notebookutils"), "runtime", None), "context", None)
        if context and context.get("productType") == "Fabric":
            return FabricPlatform(secret_store)
    return LocalPlatform()


def on_platform() -> bool:
    """Whether a vendor supplies the session and its catalog."""
    return not isinstance(detect(), LocalPlatform)


def _is_below(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _in_store(name: str, default: str | None, word: str) -> tuple[str, str]:
    store, _, key = name.rpartition("/")
    if not (store := store or default or ""):
        message = (
            f"the secret {name!r} names no {word}: write {word.upper()}/{name}, or set `engine.secret_store`"
        )
        raise PipetreeError(Code.SECRET_UNSET, message)
    return store, key
