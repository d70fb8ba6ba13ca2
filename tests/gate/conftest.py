import pytest

from ledger.embedding.cache import RememberingEncoder


@pytest.fixture(scope="session")
def model(encoder):
    return RememberingEncoder(encoder)


@pytest.fixture(params=[pytest.param("with the model", marks=pytest.mark.slow), "without it"])
def either(request):
    return request.getfixturevalue("model") if request.param == "with the model" else None
