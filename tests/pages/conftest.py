import pytest

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.pages.book import RECORDED, Book
from attention_claims.results.files import read_record
from attention_claims.results.records import Results


@pytest.fixture(scope="session")
def book():
    return Book(load_catalogue(), read_record(RECORDED, Results))
