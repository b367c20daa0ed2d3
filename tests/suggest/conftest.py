from tests.explain.conftest import any_database, anywhere, shop  # noqa: F401
