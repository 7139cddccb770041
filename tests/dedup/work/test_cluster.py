import pytest
from distributed import Client

from sixnd.dedup import Progress
from sixnd.dedup.errors import DedupError
from tests.dedup.harness import loopback_cluster, run
from tests.dedup.reference import Answer, mixed_rows, write_shards


def test_a_lost_scheduler_is_named_and_the_run_resumes(tmp_path):
    rows = mixed_rows(60, seed=3)
    corpus, out = write_shards(tmp_path / "in", rows, 2), tmp_path / "out"
    cluster = loopback_cluster(1)

    class Closer(Progress):
        def advance(self, stage, done, total):
            if (stage, done) == ("exact: deal", 0):
                cluster.close()

    with (
        cluster,
        Client(cluster.scheduler_address, timeout=3, set_as_default=False) as client,
        pytest.raises(DedupError, match="Dask scheduler went away"),
    ):
        run(corpus, out, progress=Closer(), client=client)
    result = run(corpus, out)
    assert (Answer.of(out, result), result.stages[0].reused) == (Answer.by_rule(rows), 2)
