"""`deltaw demo` from a built wheel and from a git URL, each in a new environment outside the checkout.

python -m benchmarks.installation [wheel] [git]

Both install the last commit. Model files come from the usual models folder, so their download is not timed.
"""

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.clock import seconds

ROOT = Path(__file__).parents[1]
URL = f"git+{ROOT.as_uri()}"


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def install(source: str, folder: Path) -> Path:
    run(sys.executable, "-m", "venv", folder / "env")
    pip = folder / "env/bin/pip"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", folder, URL)
    run(pip, "install", next(folder.glob("*.whl")) if source == "wheel" else URL)
    return folder / "env/bin/deltaw"


def demo(deltaw: Path) -> float:
    """Seconds until it is ready. Every link that it prints must then answer."""
    start, links = time.perf_counter(), []
    with subprocess.Popen([deltaw, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stdout:
                links += re.findall(r"http://127\.0\.0\.1:\S+", line)
                if "Password:" in line:
                    break
            taken = time.perf_counter() - start
            if len(links) != 4 or not all(b"</html>" in urllib.request.urlopen(link).read() for link in links):
                raise SystemExit("The demo did not serve its pages.")
        finally:
            server.send_signal(signal.SIGINT)
    return taken


def main(sources: list[str]) -> None:
    for name in ("DATABASE_URL", "REDIS_URL", "DELTAW_PUBLIC_URL", "PYTHONPATH"):
        os.environ.pop(name, None)
    for source in sources or ("wheel", "git"):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ.update(DELTAW_HOME=f"{scratch}/home", no_proxy="127.0.0.1")
            deltaw = install(source, Path(scratch))
            first, again = demo(deltaw), demo(deltaw)
            helping = statistics.median(seconds(lambda deltaw=deltaw: run(deltaw, "--help")) for _ in range(5))
            print(f"{source}: demo {first:.0f} s, then {again:.1f} s; --help {helping:.2f} s", flush=True)
            os.chdir(ROOT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="*", metavar="wheel|git")
    main(parser.parse_args().sources)
