import pytest
from chaos_checks import build_porcupine


@pytest.fixture(scope="session")
def porcupine(tmp_path_factory):
    return build_porcupine(tmp_path_factory.mktemp("porcupine"))
