import pytest

from irm.compiled import cache


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        ("irm.probability.restaurant", True),
        ("irm.compiled.random", True),
        ("irm.theories.kernels", False),
    ],
)
def test_a_kernel_s_key_follows_the_helpers_that_it_reaches(edited, changes, monkeypatch):
    key, read = cache.source_key.__wrapped__, cache._source
    before = key("irm.following.kernels")
    monkeypatch.setattr(cache, "_source", lambda name: read(name) + b"#" * (name == edited))
    assert (key("irm.following.kernels") != before) == changes
