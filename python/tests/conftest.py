import os
import subprocess
from contextlib import contextmanager
from datetime import datetime
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from moto.server import ThreadedMotoServer

from datafusion_cypher import Graph


@pytest.fixture(scope="session")
def root() -> Path:
    return Path(__file__).parents[2]


@pytest.fixture(scope="session", params=[True, False], ids=["indexed", "joins"])
def railway(request: pytest.FixtureRequest, root: Path) -> Graph:
    return Graph.open(root / "examples/railway/graph.toml", index=request.param)


@pytest.fixture(scope="session")
def empty() -> Graph:
    return Graph()


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, as the file `authority` and as the `options` of a server."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2120, 1, 1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    folder = tmp_path_factory.mktemp("tls")
    (folder / "cert.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "key.pem").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    options = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    return SimpleNamespace(authority=folder / "cert.pem", options=options)


@contextmanager
def worker_processes():
    """Starts a real worker on a free port, and gives its process, with its address as `url`."""
    processes = []

    def start(*arguments, **environment):
        command = [os.environ["DFCYPHER"], "worker", "--listen", "127.0.0.1:0", *arguments]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment)
        processes.append(process)
        process.url = process.stderr.readline().removeprefix("Listening on ").strip()
        return process

    try:
        yield start
    finally:
        for process in processes:
            process.kill()
            process.communicate()


@pytest.fixture
def start_worker():
    with worker_processes() as start:
        yield start


@pytest.fixture(scope="module")
def every_way():
    """Gives a query's rows, which must be the same with the index, with joins and across two workers."""

    def answer(query, *tables, **options):
        ways = {}, {"index": False}, {"workers": workers}
        indexed, *others = (Graph(*tables, **options, **way).execute(query).rows() for way in ways)
        assert others == [indexed, indexed]
        return indexed

    with worker_processes() as start:
        workers = [start().url, start().url]
        yield answer


class Bucket:
    """Every call names the loopback server and its keys, so that nothing looks for credentials elsewhere."""

    def __init__(self, endpoint, name):
        self.name, self.url = name, f"s3://{name}"
        keys = {"aws_access_key_id": "key", "aws_secret_access_key": "a-secret"}
        self.options = keys | {"aws_endpoint": endpoint, "aws_region": "us-east-1", "aws_allow_http": "true"}
        self.client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
        self.client.create_bucket(Bucket=name)

    def put(self, key, rows):
        pq.write_table(rows, file := pa.BufferOutputStream())
        self.client.put_object(Bucket=self.name, Key=key, Body=file.getvalue().to_pybytes())


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def bucket(endpoint):
    return Bucket(endpoint, os.urandom(8).hex())
