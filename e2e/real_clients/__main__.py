"""Runs real agents and SDKs on pleat against the strict fake provider. Linux only; needs npm, unshare and ip.

    python3 e2e/real_clients [SET-UP ...]

Each agent gets an empty environment, a fresh HOME and a dummy key, on a network that is loopback alone.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from clients import PACKAGES, SET_UPS
from handoff import HANDOFFS
from installed import INSTALLED
from recipes import NODE_PACKAGES, PYTHON_PACKAGES, RECIPES, Recipe
from scenario import CheckFailed, Scenario

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pleat-e2e"
NAMES = [*SET_UPS, *HANDOFFS, *RECIPES]


def main() -> int:
    parser = argparse.ArgumentParser(prog="e2e/real_clients", description=__doc__.splitlines()[0])
    parser.add_argument("set_ups", nargs="*", metavar="SET-UP", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where the clients and the runs are kept")
    parser.add_argument("--bin", type=Path, help="a folder with pleat and fake-provider, instead of a build")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if unknown := set(flags.set_ups) - {*NAMES, *INSTALLED}:
        parser.error(f"no such set-up: {', '.join(sorted(unknown))}")
    if flags.isolated:
        return run_all(flags.set_ups or NAMES, flags.cache.resolve(), flags.bin.resolve())

    install(flags.cache / "clients", [*PACKAGES, *NODE_PACKAGES])
    if RECIPES.keys() & set(flags.set_ups or NAMES):
        install_for_python(flags.cache / "sdks", PYTHON_PACKAGES)
    again = [sys.executable, *sys.argv, "--isolated", "--bin", flags.bin or build()]
    return subprocess.run(["unshare", "--map-root-user", "--net", *again], check=False).returncode


def install(folder: Path, packages: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    npm = ["npm", "--prefix", folder]
    listed = subprocess.run([*npm, "ls", "--depth=0"], capture_output=True, text=True, check=False).stdout
    if not set(packages) <= set(listed.split()):
        subprocess.run([*npm, "install", "--no-audit", "--no-fund", "--save-exact", *packages], check=True)


def install_for_python(folder: Path, packages: list[str]) -> None:
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)


def build() -> Path:
    subprocess.run(["cargo", "build", "--locked", "--workspace", "--bins"], cwd=REPOSITORY, check=True)
    return REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"


def run_all(names: list[str], cache: Path, programs: Path) -> int:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to start a client: this network has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    node = Path(shutil.which("node") or sys.exit("node is not on PATH")).resolve().parent
    path = f"{programs}:{cache / 'clients/node_modules/.bin'}:{node}:/usr/bin:/bin"

    failed = []
    for name in names:
        print(name, flush=True)
        home = cache / "runs" / name
        shutil.rmtree(home, ignore_errors=True)
        try:
            if name in RECIPES:
                Recipe(name, cache, home, path).play()
            else:
                kind, make = INSTALLED.get(name) or HANDOFFS.get(name) or (Scenario, SET_UPS[name])
                kind(make, home, path).play()
        except (CheckFailed, subprocess.TimeoutExpired) as failure:
            print(f"  FAILED: {failure}\n  its output and requests are in {home}", flush=True)
            failed.append(name)
    print(f"failed: {', '.join(failed)}" if failed else f"all {len(names)} set-ups hold")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
