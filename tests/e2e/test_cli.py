"""What only a running CLI can show: signals, shells, and starting the services."""

import json
import shutil
import signal
import socket
import subprocess

import pytest
from harness import CLI, eventually, need, processes_with


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["submit", ""], "task: is missing or empty"),
        (["status", "zzz"], "no task has the id"),
        (["verify", "zzz"], "no task has the id"),
    ],
)
def test_input_that_a_service_refuses_exits_2(vault, arguments, cause):
    assert cause in vault.run(*arguments, code=2).text


def test_exec_passes_on_arguments_bytes_and_the_exit_code(vault):
    script = 'printf "%s|" "$@"; printf "\\377" >&2; exit 7'
    done = vault.run(
        "exec",
        "--",
        "sh",
        "-c",
        script,
        "sh",
        "[a,b]",
        "",
        "--json",
        "--",
        "$x",
        code=7,
    )
    assert (done.stdout, done.stderr) == (b"[a,b]||--json|--|$x|", b"\xff")
    assert vault.exec("sh", "-c", "exit 7")["exit_code"] == 7
    assert (
        b"No such file" in vault.run("exec", "--", "no-such-program", code=127).stderr
    )


def test_a_caller_cannot_pass_the_policys_timeout(vault):
    assert (
        "at most 3600 s"
        in vault.run("exec", "--timeout", "2h", "--", "true", code=1).text
    )


def test_ctrl_c_cancels_an_exec(vault):
    command = vault.spawn("exec", "--json", "--", "sleep", "303")
    eventually(lambda: processes_with("sleep 303"), "the step")
    command.send_signal(signal.SIGINT)
    assert json.loads(command.communicate(timeout=60)[0])["state"] == "cancelled"
    assert not processes_with("sleep 303")


def test_up_in_the_foreground_stops_on_ctrl_c(new_vault):
    vault = new_vault()
    up = vault.spawn("up", "--port", "0")
    assert up.stdout.readline() == "Agent Vault is up.\n"
    assert "already up" in vault.run("up", "--detach").text
    assert vault.json("doctor")["ok"]
    up.send_signal(signal.SIGINT)
    assert up.wait(60) == 0
    vault.run("list", code=3)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "policy.toml",
            "\n\n[profiles.default]\nmemory_mb = 1\n",
            "policy.toml:4: profiles.default.memory_mb: unknown name",
        ),
        (
            "chores/bad.toml",
            'max_steps = 1\ntools = ["nap"]\n',
            "bad.toml:2: tools[0]: 'nap' is not one of",
        ),
        (".env", "AGENT_VAULT_SANDBOX=none\n", "there is no unsandboxed mode"),
    ],
)
def test_a_bad_file_stops_the_start_with_the_cause(new_vault, name, text, cause):
    vault = new_vault()
    vault.write(name, text)
    assert cause in vault.run("up", "--detach", "--port", "0", code=2).text
    vault.run("list", code=3)


def test_a_taken_port_stops_the_start_with_the_remedy(new_vault):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "use --port" in new_vault().run("up", "--port", port, code=2).text


def test_a_misspelt_setting_stops_up(new_vault):
    said = new_vault(workres=2).run("up", "--detach", "--port", "0", code=2).text
    assert (
        "AGENT_VAULT_WORKRES is not a setting; did you mean AGENT_VAULT_WORKERS?"
        in said
    )


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ve", "verify"),
        ("key r", "rotate retire revoke"),
        ("submit x --f", "--fail-on"),
    ],
)
def test_bash_completes_commands_and_flags(typed, offered):
    script = f"""source <(agent-vault completion bash)
        COMP_WORDS=(agent-vault {typed}) COMP_CWORD={len(typed.split())}
        _agent_vault; echo "${{COMPREPLY[@]}}" """
    done = subprocess.run(
        ["bash", "-c", script],
        env={"PATH": f"{CLI.parent}:/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == offered


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "fish",
            "agent-vault completion fish | source; complete -C 'agent-vault key r'",
        ),
        # With no terminal, these stand in for zsh's own two commands.
        (
            "zsh",
            "compdef() { completer=$1 }; compadd() { print -l ${(M)@:#r*} };"
            "source <(agent-vault completion zsh); words=(agent-vault key r) CURRENT=3; $completer",
        ),
    ],
)
def test_other_shells_complete_commands(tmp_path, shell, script):
    need(shutil.which(shell), shell)
    (tmp_path / "receipt").touch()
    env = {"PATH": f"{CLI.parent}:/usr/bin:/bin", "HOME": tmp_path}
    offered = subprocess.check_output([shell, "-c", script], env=env, cwd=tmp_path)
    assert sorted(offered.split()) == [b"retire", b"revoke", b"rotate"]


def test_fish_completes_a_file_where_no_command_fits(tmp_path):
    need(shutil.which("fish"), "fish")
    (tmp_path / "receipt").touch()
    script = "agent-vault completion fish | source; complete -C 'agent-vault verify --bundle r'"
    env = {"PATH": f"{CLI.parent}:/usr/bin:/bin", "HOME": tmp_path}
    offered = subprocess.check_output(["fish", "-c", script], env=env, cwd=tmp_path)
    assert offered.split() == [b"receipt"]


def test_a_table_from_a_guide_can_be_added_and_doctor_finds_a_mistake(new_vault):
    def add(name, text):
        vault.write(name, (vault.home / name).read_text() + text)

    vault = new_vault(sandbox="bubblewrap")
    vault.run("init")
    add("gateway.toml", '[night]\nstart = "20:00"\n[drop]\npoll_seconds = 5\n')
    add("policy.toml", '[chore_profiles]\nbump = "large"\n')
    assert "✓ settings" in vault.run("doctor").text
    for name in ("policy.toml", "gateway.toml"):
        add(name, "misspelt = 1\n")
        line = len((vault.home / name).read_text().splitlines())
        assert (
            f"✗ settings    {vault.home / name}:{line}: "
            in vault.run("doctor", code=1).text
        )
