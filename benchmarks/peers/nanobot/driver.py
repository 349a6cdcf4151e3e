"""Runs nanobot's gateway on one mailbox, configured for minimum latency: `driver.py MODEL_URL IMAP_PORT SMTP_PORT ...`.

HOME must be an empty directory. Every feature that would contact another host or run a command is disabled.
"""

import argparse
import json
import os
import socket
import sys
from importlib.resources import files
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
for name in ("model_url", "imap_port", "smtp_port", "address", "user", "password", "receiver"):
    parser.add_argument(name)
arguments = parser.parse_args()

workspace = Path.home() / "workspace"
workspace.mkdir()
for name in ("AGENTS.md", "SOUL.md", "USER.md"):
    (workspace / name).touch()  # Empty files are omitted from the prompt.
with socket.create_server(("127.0.0.1", 0)) as probe_socket:
    port = probe_socket.getsockname()[1]

email = {
    "enabled": True,
    "consentGranted": True,
    "fromAddress": arguments.address,
    "allowFrom": ["*"],
    "trustedAuthservIds": [arguments.receiver],
    "pollIntervalSeconds": 5,  # nanobot's minimum
}
for protocol, protocol_port in (("imap", arguments.imap_port), ("smtp", arguments.smtp_port)):
    login = {
        "Host": "127.0.0.1",
        "Port": int(protocol_port),
        "Username": arguments.user,
        "Password": arguments.password,
    }
    email |= {protocol + key: value for key, value in (login | {"UseSsl": True}).items()}

config = {
    "agents": {
        "defaults": {
            "workspace": str(workspace),
            "provider": "custom",
            "model": "cheap",
            "disabledSkills": [skill.name for skill in (files("nanobot") / "skills").iterdir() if skill.is_dir()],
            "dream": {"enabled": False},
            "idleCompactAfterMinutes": 0,
            "langfuseEnabled": False,
        }
    },
    "providers": {"custom": {"apiBase": arguments.model_url, "apiKey": "none"}},
    "channels": {"email": email, "websocket": {"enabled": False}},
    "gateway": {"port": port, "heartbeat": {"enabled": False}},
    "tools": {name: {"enable": False} for name in ("web", "exec", "file", "cliApps", "my")},
    "transcription": {"enabled": False},
}
(path := Path.home() / "config.json").write_text(json.dumps(config))
os.execv(sys.executable, [sys.executable, "-m", "nanobot", "gateway", "--config", path])
