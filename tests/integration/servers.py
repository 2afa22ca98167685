"""Real servers on loopback."""

import os
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

PASSWORD = "planted-pa55&word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def docker_answers():
    return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


@contextmanager
def postgres():
    """Gives the port of a server with the user `loader`, and the database `postgres`."""
    if docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer(
            "postgres:16", username="loader", password=PASSWORD, dbname="postgres"
        ) as container:
            yield int(container.get_exposed_port(5432))
        return
    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        user, port = "postgres" if os.geteuid() == 0 else None, free_port()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        run("initdb", "-U", "loader", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


class ResettingProxy:
    """Resets the first connection on which the server has sent `limit` bytes."""

    def __init__(self, upstream_port, limit):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.resets = self._listener.getsockname()[1], 0
        threading.Thread(target=self._accept, args=(upstream_port, limit), daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self, upstream_port, limit):
        with suppress(OSError):
            while True:
                client, server = (
                    self._listener.accept()[0],
                    socket.create_connection(("127.0.0.1", upstream_port)),
                )
                for arguments in ((client, server, float("inf")), (server, client, limit)):
                    threading.Thread(target=self._pump, args=arguments, daemon=True).start()

    def _pump(self, source, sink, left):
        with suppress(OSError), sink:
            while data := source.recv(65536):
                if (left := left - len(data)) < 0 and not self.resets:
                    self.resets += 1
                    sink.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    # Wakes the other pump, whose read would keep the socket from closing.
                    sink.shutdown(socket.SHUT_RD)
                    return
                sink.sendall(data)
