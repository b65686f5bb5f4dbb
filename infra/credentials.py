"""The stack's secrets in .env: `generate` adds those that it lacks, and `nats-url` prints the address for this host.

`has-bucket` exits with 0 if the stack is to run its own SeaweedFS.
It runs on any Python 3, before anything has been installed.
"""

import os
import re
import secrets
import sys
from pathlib import Path

ENV = Path(".env")
SECRETS = ("NATS_PASSWORD", "POSTGRES_PASSWORD", "GRAFANA_PASSWORD", "BOKGI_GATEWAY_TOKEN")
BUCKET_SECRETS = ("BOKGI_LAKE_KEY", "BOKGI_LAKE_SECRET")
SETTING = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[=:][ \t]*(?:(["'])(.*?)\2|(\S*))""", re.MULTILINE)
# NATS reads a variable as it would its own file, where a leading digit begins a number. It also goes into a URL.
NATS_PASSWORD = re.compile(r"[A-Za-z][\w-]{11,}", re.ASCII)


def settings():
    """As compose sees them: the last line for a name counts, and the environment comes before the file."""
    try:
        text = ENV.read_text("utf-8-sig") if ENV.exists() else ""
    except UnicodeDecodeError:
        sys.exit(".env is not UTF-8 text. Save it as that.")
    return {**{name: quoted or plain for name, _, quoted, plain in SETTING.findall(text)}, **os.environ}


def has_bucket():
    return "bucket" in settings().get("COMPOSE_PROFILES", "").split(",")


def generate():
    known = settings()
    if known.get("NATS_PASSWORD") and not NATS_PASSWORD.fullmatch(known["NATS_PASSWORD"]):
        sys.exit("NATS_PASSWORD needs 12 or more letters, digits, - and _, and a letter first. Or leave it empty.")
    ENV.touch(0o600)
    ENV.chmod(0o600)
    wanted = SECRETS + BUCKET_SECRETS if has_bucket() else SECRETS
    if lacking := [name for name in wanted if not known.get(name)]:
        with ENV.open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n" + "".join(f"{name}=k{secrets.token_hex(24)}\n" for name in lacking))


def nats_url():
    known = settings()
    if not known.get("NATS_PASSWORD"):
        sys.exit("There is no NATS_PASSWORD in .env yet. Run `make up`.")
    print(f"nats://bokgi:{known['NATS_PASSWORD']}@127.0.0.1:{known.get('NATS_PORT') or 4222}")


if __name__ == "__main__":
    {"generate": generate, "nats-url": nats_url, "has-bucket": lambda: sys.exit(not has_bucket())}[sys.argv[1]]()
