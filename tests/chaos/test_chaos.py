"""The shortest run of `make chaos`: each basic fault once."""

from chaos_run import run


def test_nothing_is_lost_under_faults(tmp_path, porcupine):
    run(tmp_path, seed=1, seconds=0, porcupine=porcupine)
