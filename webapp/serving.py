"""A whole server: gunicorn and a worker, each in a process of its own, started and stopped together."""

import gc
import http.client
import os
import resource
import select
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

import click
from gunicorn.app.base import BaseApplication

from webapp.errors import UserError, is_user_error
from webapp.processes import start_process, stop_process, stop_requested

if TYPE_CHECKING:
    from flask import Flask

BACKLOG = 2048
CONNECTIONS = 4000
FINISH_SECONDS = 5
RESTART_SECONDS = 30  # a worker that cannot start must not keep a core busy trying


class WebServer(BaseApplication):
    def __init__(self, listener: socket.socket, processes: int) -> None:
        self.settings = {
            "bind": f"fd://{listener.detach()}",
            "backlog": BACKLOG,
            "workers": processes,
            "worker_class": "gthread",
            "threads": 64,  # a slow connection or a waiting save each hold one
            "worker_connections": CONNECTIONS,
            "keepalive": 10,
            "preload_app": True,
            "graceful_timeout": FINISH_SECONDS,
            "control_socket_disable": True,
            "loglevel": "warning",
            "post_fork": lambda _arbiter, worker: _keep_to_one_core(worker.age),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.settings.items():
            self.cfg.set(name, value)

    def load(self) -> "Flask":
        from webapp.app import create_app

        app = create_app()
        gc.freeze()  # collections then skip everything imported, and so pause saves only briefly
        sys.setswitchinterval(0.001)  # a thread that holds the database's lock gets the interpreter back soon
        return app


def serve(
    host: str,
    port: int,
    on_ready: Callable[[str], None],
    web_processes: int | None = None,
    worker: bool = True,
) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` gets the server's address once /healthz answers.

    Port 0 takes any free port. A worker that dies is started again.
    """
    stopping = stop_requested()
    with _listen(host, port) as listener:
        address = _reachable_address(listener)
        web = start_process(_run_web, listener, web_processes or min(os.cpu_count() or 1, 4))
    children = [web]
    try:
        if worker:
            children.append(start_process(_run_worker))
        if _wait_until_healthy(address, web, stopping):
            on_ready(f"http://{address}")
        next_restart = 0.0
        while web.is_alive() and not stopping.wait(0.5):
            if worker and not children[1].is_alive() and time.monotonic() > next_restart:
                children[1], next_restart = start_process(_run_worker), time.monotonic() + RESTART_SECONDS
        if not stopping.is_set():
            raise UserError("The web server has stopped.")
    finally:
        for child in children:
            child.terminate()
        for child in children:
            stop_process(child, FINISH_SECONDS + 2)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise UserError(f"Cannot listen on {host} port {port}: {reason}. Choose another --host or --port.") from error


def _reachable_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _wait_until_healthy(address: str, web: BaseProcess, stopping: threading.Event) -> bool:
    """The socket is listening already, so a request simply waits there until gunicorn takes it."""
    while web.is_alive() and not stopping.wait(0.1):
        with suppress(OSError), closing(http.client.HTTPConnection(address)) as connection:
            connection.request("GET", "/healthz")
            while not select.select([connection.sock], [], [], 0.1)[0]:
                if stopping.is_set():
                    return False
            if connection.getresponse().status == 200:
                return True
    return False


def _run_web(listener: socket.socket, processes: int) -> None:
    # The usual limit of 1,024 open files, or 256 on macOS, is less than a full study's connections.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * CONNECTIONS if hard == resource.RLIM_INFINITY else min(2 * CONNECTIONS, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    _exit_on_user_error(WebServer(listener, processes).run)


def _keep_to_one_core(number: int) -> None:
    """A process's threads take turns at the interpreter, which is cheaper on one core and without interruptions."""
    with suppress(AttributeError, OSError):  # Linux only
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[number % len(cores)]})
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _run_worker() -> None:
    from webapp.jobs.worker import run_worker

    _exit_on_user_error(run_worker)


def _exit_on_user_error(run: Callable[[], None]) -> None:
    try:
        run()
    except ValueError as error:
        if not is_user_error(error):
            raise
        click.ClickException(str(error)).show()
        sys.exit(1)
