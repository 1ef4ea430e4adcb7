import pandas as pd
import pytest


@pytest.fixture
def iris(r):
    return r.data("iris")


@pytest.fixture(scope="session")
def vowel(shared_data):
    return [pd.read_csv(shared_data / f"vowel_{part}.csv") for part in ("train", "test")]
