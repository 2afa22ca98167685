import pytest

from pipetree_fakes.contract import AdapterContract
from tests.integration.lake import Intercepted

pytestmark = pytest.mark.engines("spark", "connect", "sail")


class TestSparkAdapter(AdapterContract):
    @pytest.fixture(autouse=True)
    def _use(self, lake):
        self.lake, self.errors = lake, []

    def make_adapter(self, tmp_path):
        def around(name, call, *arguments):
            if name != "collect" and self.errors:
                raise self.errors.pop()
            return call(*arguments)

        return Intercepted(self.lake.spark, around)

    def stored_rows(self, adapter, table):
        return self.lake.frame(table.fqn).collect()

    def fail_next_write(self, adapter, error):
        self.errors.append(error)
