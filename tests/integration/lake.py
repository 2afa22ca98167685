"""A project and its warehouse, on the shared Spark session."""

import json
import threading
import time

from deltalake import DeltaTable
from pyspark.sql import functions as F

from pipetree import run_pipeline
from pipetree.adapters.spark import SparkAdapter
from pipetree.executor.retry import RetryPolicy
from pipetree.executor.runtime import ThreadRuntime
from tests.helpers import Folder

NO_WAIT = RetryPolicy(base_delay=0)


class Lake(Folder):
    def __init__(self, spark, path, engine):
        super().__init__(path)
        self.spark = spark
        self.engine = engine
        self.warehouse = path / "warehouse"
        self.keys = {}
        self.columns = "id, v"

    def run(self, around=None, logged=False, **options):
        adapter = Intercepted(self.spark, around) if around else SparkAdapter(self.spark)
        if not logged:
            # It would cost each run of each test another commit.
            adapter.write_run_log = lambda digest: None
        options.setdefault("retry_policy", NO_WAIT)
        return run_pipeline(self.config, adapter=adapter, warehouse=self.warehouse, **options)

    def cli(self, command, *arguments):
        return super().cli(command, "--warehouse", self.warehouse, *arguments)

    def table(self, strategy, columns="id, v", **keys):
        """Declares the table t.a, which `attempt` and `put` load."""
        self.keys = {"strategy": strategy, **({"business_key": ["id"]} if "scd" in strategy else {}), **keys}
        self.columns = columns
        return self

    def attempt(self, batch, columns=None, **options):
        """`batch` is a query, or the rows of a VALUES clause."""
        if not batch.startswith("SELECT"):
            batch = f"SELECT * FROM VALUES {batch} AS batch({columns or self.columns})"
        self.pipeline({"t.a": {**self.keys, "sql": batch}})
        return self.run(**options).results["t.a"]

    def put(self, batch, columns=None, **options):
        result = self.attempt(batch, columns, **options)
        assert result.error is None, result.error_message
        return result

    def source(self, system, watermark=None, **keys):
        """Declares that t.a loads the object `items` of this system."""
        source = {"system": "s", "object": "items", "watermark": watermark}
        self.pipeline({"t.a": {"source": source, "strategy": "append", **keys}}, systems={"s": system})
        return self

    def load_source(self, **options):
        result = self.run(**options).results["t.a"]
        assert result.error is None, result.error_message
        return result

    def refusal_of_source(self):
        before, result = self.versions(), self.run().results["t.a"]
        assert (result.status, result.attempts, self.versions()) == ("failed", 1, before)
        return result.error_message

    def location(self, fqn="t.a"):
        return self.warehouse / fqn.replace(".", ".db/")

    def frame(self, fqn="t.a", **options):
        return self.spark.read.format("delta").options(**options).load(str(self.location(fqn)))

    def rows(self, columns=None, fqn="t.a", **options):
        rows = self.frame(fqn, **options).selectExpr(*(columns or self.columns).split(", ")).collect()
        return sorted(map(tuple, rows), key=repr)

    def versions(self, fqn="t.a"):
        return len(list(self.location(fqn).glob("_delta_log/*.json")))

    def restore(self, version):
        if self.engine == "sail":
            DeltaTable(str(self.location())).restore(version)
        else:
            self.spark.sql(f"RESTORE TABLE delta.`{self.location()}` TO VERSION AS OF {version}").collect()

    def metadata(self, fqn="t.a"):
        commits = sorted(self.location(fqn).glob("_delta_log/*.json"))
        actions = [json.loads(line) for commit in commits for line in commit.read_text().splitlines()]
        return [action["metaData"] for action in actions if "metaData" in action][-1]

    def set_zone(self, zone):
        """Until the test ends."""
        self.spark.conf.set("spark.sql.session.timeZone", zone)

    def forget(self):
        """Leaves the session as a new process would find it. The tables are external, and stay."""
        for database, *_ in self.spark.sql("SHOW DATABASES").collect():
            if database != "default":
                for table in (
                    self.spark.sql(f"SHOW TABLES IN `{database}`").where("NOT isTemporary").collect()
                ):
                    self.spark.sql(f"DROP TABLE `{database}`.`{table.tableName}`")
                if self.engine != "sail":
                    # Dropping a database removes its folder.
                    self.spark.sql(f"ALTER DATABASE `{database}` SET LOCATION '{self.path}/dropped'")
                self.spark.sql(f"DROP DATABASE `{database}`")


def clock_at(moment):
    """A runtime whose clock goes on from there."""

    class Shifted(ThreadRuntime):
        def now(self):
            return super().now() + shift

    shift = moment.timestamp() - time.time()
    return Shifted()


class Intercepted(SparkAdapter):
    """Sends each action and commit through `around(name, call, *arguments)`."""

    def __init__(self, spark, around):
        super().__init__(spark)
        self._around = around
        self.write_run_log = lambda digest: None

    def _connect(self, project):
        engine = super()._connect(project)
        for name in ("collect", "save", "merge", "execute"):
            setattr(engine, name, self._wrapped(name, getattr(engine, name)))
        return engine

    def _wrapped(self, name, call):
        return lambda *arguments: self._around(name, call, *arguments)


class HeldWrite:
    """A real write, stopped between reading its snapshot and committing."""

    def __init__(self, folder, write):
        """`write` takes a function that is always true, and must call it in a query."""
        reached, self._go = folder / "reached", folder / "go"
        go = self._go

        def hold(*row):
            reached.touch()
            while not go.exists():
                time.sleep(0.02)
            return True

        held = F.udf(hold, "boolean", useArrow=False)
        self.error = None
        self._thread = threading.Thread(target=self._write, args=(write, held), daemon=True)
        self._thread.start()
        while not reached.exists():
            assert self._thread.is_alive(), self.error
            time.sleep(0.02)

    @classmethod
    def saving(cls, folder, save, frame, *arguments):
        return cls(
            folder, lambda held: save(frame.coalesce(1).where(held.asNondeterministic()()), *arguments)
        )

    @classmethod
    def merging(cls, lake, merge, fqn, statement):
        def write(held):
            lake.spark.udf.register("held", held)
            into, _, rest = statement.partition("USING (")
            changes, _, clauses = rest.rpartition(") s ON ")
            merge(fqn, f"{into} USING (SELECT * FROM ({changes}) c WHERE held(op)) s ON {clauses}")

        return cls(lake.path, write)

    def _write(self, write, held):
        try:
            write(held)
        except Exception as error:
            self.error = error

    def finish(self):
        self._go.touch()
        self._thread.join()
        return self.error
