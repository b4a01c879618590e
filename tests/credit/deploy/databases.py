"""Real databases to run a query in. Each server lives in a temporary folder, on a Unix socket."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest


@dataclass
class Database:
    dialect: str
    connection: object
    mark: str = "?"
    quote: str = '"'
    double: str = "DOUBLE PRECISION"

    def run(self, query, table, types=None):
        """Load `applicants` with the frame's own types, or with these, and give the result."""
        own = {pl.Float64: self.double, pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN", pl.Date: "DATE"}
        declared = [
            f"{self.quote}{name.replace(self.quote, self.quote * 2)}{self.quote} "
            + (types or {}).get(name, own.get(type(dtype), "TEXT"))
            for name, dtype in table.schema.items()
        ]
        if self.dialect == "sqlite":
            table = table.cast({pl.Date: pl.String})
        cursor = self.connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS applicants")
        cursor.execute(f"CREATE TABLE applicants ({', '.join(declared)})")
        row = f"({', '.join([self.mark] * table.width)})"
        for some in table.iter_slices(200):
            cells = [cell for one in some.rows() for cell in one]
            cursor.execute(f"INSERT INTO applicants VALUES {', '.join([row] * len(some))}", cells)
        cursor.execute(query)
        names = [column[0] for column in cursor.description]
        return pl.DataFrame(list(cursor.fetchall()), names, orient="row", infer_schema_length=None)


def installed(program, *folders):
    """The program's path. Without it a test skips, except in CI, where it fails."""
    found = shutil.which(program, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        stop = pytest.fail if os.environ.get("FINMINE_REQUIRE_SERVERS") else pytest.skip
        stop(f"needs {program}")
    return found


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection)


@contextmanager
def duckdb():
    import duckdb

    with duckdb.connect(config={"threads": 2}) as connection:
        yield Database("duckdb", connection)


@contextmanager
def postgres():
    import psycopg

    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server = (installed(program, *folders) for program in ("initdb", "postgres"))
    with TemporaryDirectory() as folder:
        user = "nobody" if os.getuid() == 0 else None  # PostgreSQL refuses to run as root
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        create = [initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*create, "--locale=C.UTF-8"], check=True, capture_output=True, **options)
        serve = [server, "-D", "data", "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off"]

        def connect():
            return psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True)

        with _serving(serve, connect, psycopg.OperationalError, options) as connection:
            yield Database("postgres", connection, mark="%s")


@contextmanager
def mariadb():
    import pymysql

    install, server = installed("mariadb-install-db"), installed("mariadbd", "/usr/sbin")
    with TemporaryDirectory() as folder:
        shared = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        shared += ["--user=root"] if os.getuid() == 0 else []
        create = [install, *shared, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(create, check=True, capture_output=True)
        serve = [server, *shared, "--skip-networking", f"--socket={folder}/socket"]

        def connect():
            return pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True)

        with _serving(serve, connect, pymysql.OperationalError, {}) as connection:
            connection.query("CREATE DATABASE test CHARACTER SET utf8mb4")
            connection.select_db("test")
            yield Database("mysql", connection, mark="%s", quote="`")


@contextmanager
def _serving(command, connect, not_yet, options):
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen(command, **quiet, **options) as server:
        try:
            deadline = time.monotonic() + 60
            while True:
                try:
                    connection = connect()
                    break
                except not_yet:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)
            with closing(connection):
                yield connection
        finally:
            server.send_signal(signal.SIGTERM)
