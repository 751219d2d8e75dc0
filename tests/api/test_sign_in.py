"""The sign-in token reads, plans and creates tests, and changes nothing that exists."""

import pytest

from murphy.api.authentication import Authenticator
from murphy.api.routes import GROUPS, examples
from tests.support.client import KEY, build_design


@pytest.fixture
def token_api(api):
    return api.use_key(Authenticator(KEY).create_token())


@pytest.mark.parametrize("identity", [{"id": "t"}, {}])
def test_a_token_repeats_a_creation_but_cannot_relabel(api, token_api, identity):
    def build_labelled_design(label):
        return build_design(arms=[{"id": "a", "label": label}, "b"], **identity)

    created = token_api.post("/v1/tests", build_labelled_design("Old"), key="k", expect=201)
    assert token_api.post("/v1/tests", build_labelled_design("Old"), key="k") == created
    token_api.post("/v1/tests", build_design(**identity), key="k")
    token_api.post("/v1/tests", build_labelled_design("New"), key="k", expect=403)
    assert api.get_handle(created["id"]).get_status() == created


def test_a_token_cannot_read_or_confirm_a_seed(api, token_api):
    test = api.create_test(id="t", seed=7)
    correct, incorrect = (
        token_api.post("/v1/tests", build_design(id="t", seed=seed), expect=403) for seed in (7, 8)
    )
    assert correct == incorrect
    assert '"seed"' not in token_api.send("GET", f"{test.path}/export?format=jsonl").text


def test_a_token_has_no_other_operation_beyond_an_analysts(api, token_api):
    api.create_test(id=examples.PATH["test_id"])
    for operation in (each for group in GROUPS for each in group.operations):
        if not (
            operation.public or "analyst" in operation.roles or operation.name == "create_test"
        ):
            path = operation.path
            for name, value in examples.PATH.items():
                path = path.replace(f"<{name}>", value)
            token_api.request(operation.method, path, expect=403)
