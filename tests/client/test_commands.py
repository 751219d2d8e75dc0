import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from murphy.cli import main
from murphy.client import Client


@pytest.fixture
def run_cli(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"MURPHY_URL": server.url, "MURPHY_KEY": None, "MURPHY_KEY_FILE": None}

    def invoke_cli(*arguments, exit_code=0, **variables):
        env = settings | {"MURPHY_ADMIN_KEY": server.key} | variables
        # With colour, click leaves escape sequences in, as on a terminal.
        result = CliRunner().invoke(main, arguments, env=env, color=True, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stderr if exit_code else result.stdout

    return invoke_cli


def test_list_and_show(run_cli, client, test_id):
    client.report(test_id, {"arm": "a", "count": 100, "sum": 90, "mode": "increment"})
    test = client.test(test_id)
    assert json.loads(run_cli("tests", "show", test_id, "--json")) == test
    assert json.loads(run_cli("tests", "list", "--json")) == list(client.tests())
    assert test["decision"]["summary"] in run_cli("tests", "show", test_id)
    (row,) = run_cli("tests", "list", "--limit", "1").splitlines()[2:]
    assert row.split() == [test_id, "stopped", "100", "100%", "above", "(a)"]


def test_control_characters_in_user_text_are_escaped(run_cli, client, design):
    arms = ["[red]x[/red]", ":smile:", "対照群", {"id": "c\x9b2J", "label": "\x1b[2J\n\u202e"}]
    test_id = client.create_test(design | {"arms": arms})["id"]
    client.report(test_id, {"arm": "c\x9b2J", "count": 100, "sum": 99, "mode": "increment"})
    output = run_cli("tests", "show", test_id)
    for text in (*arms[:3], r"above (c\x9b2J)", r"\x1b[2J\n\u202e"):
        assert text in output
    output += run_cli("tests", "list") + run_cli("tests", "watch", test_id)
    output += run_cli("tests", "show", test_id, "--json")
    output += run_cli("tests", "export", test_id, "\x1b[2J/log.csv", exit_code=1)
    assert not set(output) & set("\x1b\x9b\u202e")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_watch_prints_changes_until_the_stop(run_cli, client, test_id, monkeypatch, flags):
    actions = iter([None, "pause", None, "stop"])

    def apply_next_action(_seconds):
        if action := next(actions):
            client.steer(test_id, action)

    monkeypatch.setattr("murphy.cli.tests.time", SimpleNamespace(sleep=apply_next_action))
    lines = run_cli("tests", "watch", test_id, *flags).splitlines()
    if flags:
        statuses = [json.loads(line)["status"] for line in lines]
    else:
        statuses = [line.partition(":")[0] for line in lines if ", progress" in line]
    assert statuses == ["running", "paused", "stopped"]


def test_an_export_verifies(run_cli, client, test_id, tmp_path):
    client.report(test_id, {"arm": "a", "value": 1})
    saved = json.loads(run_cli("tests", "export", test_id, "log.jsonl", "--json"))
    assert saved["bytes"] == (tmp_path / "log.jsonl").stat().st_size
    assert "consistent. That does not show" in run_cli("verify", "log.jsonl")
    assert "404" in run_cli("tests", "export", "absent", "other.csv", exit_code=1)
    os.mkfifo("pipe")
    assert "not a regular file" in run_cli("tests", "export", test_id, "pipe", exit_code=1)
    assert sorted(os.listdir()) == ["log.jsonl", "pipe"]


def test_a_blinded_runners_key_from_creation_to_revocation(run_cli, client, design, unique_name):
    client.create_test(design | {"id": unique_name, "blinded": True})
    key = run_cli("keys", "create", unique_name, "--role", "runner", "--test", unique_name).strip()
    client.steer(unique_name, "stop")
    assert "stopped: blinded" in run_cli("tests", "show", unique_name, MURPHY_KEY=key)
    assert run_cli("tests", "list", MURPHY_KEY=key).splitlines()[2].split() == [
        unique_name,
        "stopped",
    ]
    assert "403" in run_cli("tests", "export", unique_name, "log.csv", MURPHY_KEY=key, exit_code=1)

    revoked = json.loads(run_cli("keys", "revoke", unique_name, "--json"))
    assert revoked in json.loads(run_cli("keys", "list", "--json"))
    assert revoked["revoked_at"] in run_cli("keys", "list")
    assert "401" in run_cli("tests", "list", MURPHY_KEY=key, exit_code=1)


def test_key_source_precedence(run_cli, server, tmp_path):
    assert "Set MURPHY_KEY" in run_cli("keys", "list", MURPHY_ADMIN_KEY=None, exit_code=1)
    (tmp_path / "murphy.key").write_text(server.key + "\n")
    run_cli("keys", "list", MURPHY_ADMIN_KEY=None)
    assert "401" in run_cli("keys", "list", MURPHY_ADMIN_KEY="wrong", exit_code=1)
    run_cli("keys", "list", "--key-file", "murphy.key", MURPHY_KEY="wrong")


@pytest.mark.parametrize("command", ["analyze", "simulate"])
def test_offline_commands_import_no_server_library(command):
    code = f"import sys, murphy.cli.{command}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "marshmallow" in loaded
    assert not loaded & {"flask", "plotext", "psycopg", "ruamel.yaml", "sqlalchemy"}


def test_confirming_keys_and_adopting_webhooks(run_cli, server, client, test_id, unique_name):
    owned_name = f"{unique_name}-owned"
    with Client(server.url, client.create_key(unique_name, "admin")["secret"]) as owner:
        owner.create_key(owned_name, "runner")
        webhook = owner.create_webhook("https://hooks.example/", test_id=test_id)
    run_cli("keys", "revoke", unique_name)
    for group in ("keys", "webhooks"):
        assert "owner_revoked" in run_cli(group, "list")
    assert run_cli("keys", "confirm", owned_name) == f"Confirmed {owned_name}.\n"
    assert webhook["url"] in run_cli("webhooks", "adopt", webhook["id"])
    for group in ("keys", "webhooks"):
        assert "owner_revoked" not in run_cli(group, "list", "--json")
    secret = run_cli("webhooks", "rotate-secret", webhook["id"]).strip()
    assert secret.startswith("whsec_")
    assert secret != webhook["secret"]
    client.delete_webhook(webhook["id"])
