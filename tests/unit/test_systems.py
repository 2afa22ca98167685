import json
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from pipetree import PipetreeError
from pipetree.config.secrets import Secret, reveal
from pipetree.masking import masked
from pipetree.platforms import LocalPlatform, detect
from pipetree.sources.databases import jdbc_options
from pipetree.sources.reading import Reading

SOURCE = {"system": "s", "object": "dbo.orders"}


def declare(folder, system, **keys):
    folder.pipeline({"t.a": {"source": SOURCE, "strategy": "append", **keys}}, systems={"s": system})


def options(folder, system):
    declare(folder, system)
    pipeline = folder.load().pipeline
    reading = Reading(None, None, pipeline, LocalPlatform(), pipeline.tables["t.a"], False, None, ExitStack())
    return jdbc_options(reading, pipeline.systems["s"])


def test_sql_servers_url_is_encrypted_and_holds_no_credential(folder, monkeypatch):
    monkeypatch.setenv("ERP_PASS_WORD", "pl;anted}")
    auth = {"mode": "password", "user": "loader", "password": {"secret": "erp-pass word"}}
    assert options(
        folder, {"type": "sqlserver", "host": "db,1444", "database": "a;b", "auth": auth, "numPartitions": 4}
    ) == {
        "url": "jdbc:sqlserver://db:1444;databaseName={a;b};encrypt=true",
        "driver": "com.microsoft.sqlserver.jdbc.SQLServerDriver",
        "dbtable": "dbo.orders",
        "user": "loader",
        "password": "pl;anted}",
        "numPartitions": "4",
        "fetchsize": "10000",
    }
    with pytest.raises(PipetreeError, match="not supported yet"):
        options(
            folder,
            {"type": "sqlserver", "host": "h", "database": "d", "auth": {"mode": "aad_token", "scope": "x"}},
        )


@pytest.mark.parametrize(
    ("system", "keys", "said"),
    [
        (
            {"type": "storage_stream", "path": "x"},
            {"strategy": "replace"},
            "`replace` would throw the rest away",
        ),
        (
            {"type": "csv", "path": "x"},
            {
                "source": SOURCE | {"watermark": "n"},
                "strategy": "scd1",
                "business_key": "id",
                "merge": {"snapshot": True},
            },
            "`merge.snapshot` would throw",
        ),
        ({"type": "csv", "path": "x", "options": {"skiprows": 1}}, {}, "Did you mean 'skip_rows'"),
        ({"type": "csv", "path": "x", "options": {"encoding": "ansi!"}}, {}, "must be an encoding"),
        ({"type": "jdbc", "url": {"secrte": "x"}}, {}, "systems.s.url"),
    ],
)
def test_what_is_refused_at_load(folder, system, keys, said):
    declare(folder, system, **keys)
    assert said in str(folder.refusal())


def test_the_peers_unsupported_keys_load(folder, caplog):
    folder.pipeline(
        {"t.a": {"source": SOURCE}},
        systems={"s": {"type": "kusto", "cluster": "x"}},
        notifications={"to": "x"},
    )
    folder.load()
    assert [record.getMessage()[:6] for record in caplog.records] == ["PT1013"]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_compile_hides_a_password_that_is_written_out(folder, flags):
    declare(
        folder,
        {
            "type": "jdbc",
            "url": "jdbc:x://u:in-authority@h/d?password=in%20url&a=1",
            "password": "in the file",
        },
    )
    shown = folder.cli("compile", *flags).stdout
    assert "u:***@h/d?password=***&a=1" in shown
    assert "in the file" not in shown


def test_a_secret_is_masked_in_the_forms_that_errors_give_it(monkeypatch):
    monkeypatch.setenv("ODD", 'a "quoted"/secret é')
    secret = reveal(Secret(secret="odd"), LocalPlatform())
    assert masked(f"{secret} {json.dumps(secret)} a%20%22quoted%22%2Fsecret%20%C3%A9") == '*** "***" ***'


def test_databricks_secrets_come_from_its_scopes(monkeypatch):
    secrets = SimpleNamespace(get=lambda scope, key: f"dbx {scope} {key}")
    monkeypatch.setitem(
        sys.modules, "databricks.sdk.runtime", SimpleNamespace(dbutils=SimpleNamespace(secrets=secrets))
    )
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    assert [detect("etl").resolve_secret(name) for name in ("pw", "hr/pw")] == ["dbx etl pw", "dbx hr pw"]
    with pytest.raises(PipetreeError, match="names no scope"):
        detect().resolve_secret("pw")


def test_fabric_secrets_come_from_its_key_vault(monkeypatch):
    credentials = SimpleNamespace(getSecret=lambda akvName, secret: f"{akvName} {secret}")
    runtime = SimpleNamespace(context={})
    monkeypatch.setitem(
        sys.modules, "notebookutils", SimpleNamespace(credentials=credentials, runtime=runtime)
    )
    assert isinstance(detect(), LocalPlatform)
    runtime.context["productType"] = "Fabric"
    assert detect().resolve_secret("etl/pw") == "https://etl.vault.azure.net/ pw"
