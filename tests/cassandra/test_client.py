"""Our CQL client: protocols, logins, TLS, and servers that are slow, forgetful or gone."""

import socket
import subprocess

import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable

from devkit import clients
from devkit.servers.server import free_port
from support.certificates import make_certificate
from support.cql_values import assert_equal_in_sql, assert_same_cells
from support.program import Running, load, run, wait_until


@pytest.mark.parametrize("compression", ["none", "lz4"])
@pytest.mark.parametrize("version", [4, 5])
def test_protocols(keyspace, second_cluster, version, compression):
    """Some values span several segments."""
    keyspace.query("CREATE TABLE t (p int, c int, v blob, PRIMARY KEY (p, c))")
    rows = [(n % 50, n, bytes(range(256)) * (n if n % 100 == 0 else 1)) for n in range(1500)]
    keyspace.write_all("INSERT INTO t (p, c, v) VALUES (?, ?, ?)", rows)
    options = f"?protocol_version={version}&compression={compression}"
    run(
        "copy",
        keyspace.url.replace("cassandra:", "scylla:") + options,
        second_cluster.url + options,
    )
    assert_same_cells(keyspace, second_cluster)


def test_statements_are_prepared_again(keyspace):
    keyspace.query("CREATE TABLE t (id int PRIMARY KEY)")
    loading = Running("load", "-", keyspace, "--table", "t", "--retries", 0)
    for n in range(3):
        loading.send(f'{{"id": {n}}}', f'{{"_checkpoint": {n}}}')
        loading.wait_until(lambda n=n: loading.written(0).count("\n") > n)
        keyspace.query(f"ALTER TABLE t ADD c{n} int")  # The server forgets the table's statements.
    loading.end()
    assert sorted(keyspace.query("SELECT id FROM t")) == [(0,), (1,), (2,)]


def test_a_dead_contact_point(keyspace, postgres):
    keyspace.query("CREATE TABLE t (id int PRIMARY KEY)")
    dead = f"127.0.0.1:{free_port()}"
    assert f"Cassandra at {dead}" in run("copy", f"cassandra://{dead}/k", postgres, expect=4).err
    run("copy", keyspace.url.replace("//", f"//{dead},"), postgres)


def test_a_node_that_does_not_answer(postgres):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"cassandra://127.0.0.1:{silent.getsockname()[1]}/k?connect_timeout_ms=200"
        assert "no answer within 200 ms" in run("copy", url, postgres, expect=4).err


def test_another_kind_of_server(postgres, mysql):
    url = f"cassandra://127.0.0.1:{mysql.server.port}/k"
    assert "not the CQL protocol" in run("copy", url, postgres, expect=4).err


def test_datacenter_and_consistency_level(new_keyspace, postgres):
    source = new_keyspace(create=False)
    source.create_keyspace(copies=3)
    source.query("CREATE TABLE t (id int PRIMARY KEY)")
    assert "datacenter1" in run("copy", source.url + "?local_dc=far", postgres, expect=2).err
    assert "LOCAL_QUORUM" in run("copy", source, postgres, "--retries", 0, expect=4).err
    run("copy", source.url + "?local_dc=datacenter1&consistency=one", postgres)


def test_options_in_place_of_the_address(keyspace):
    keyspace.query("CREATE TABLE t (id int PRIMARY KEY)")
    options = f"contact_points=127.0.0.1&port={keyspace.server.port}&keyspace={keyspace.name}"
    loading = Running("load", "-", f"cassandra://?{options}&table=t")
    loading.send('{"id": 1}')
    loading.end()
    assert keyspace.query("SELECT id FROM t") == [(1,)]
    assert "no option 'prot'" in load(keyspace.url + "?prot=1", [], expect=2).err


class TestStrictServer:
    """It wants a login, offers TLS, uses RandomPartitioner, and gives up on few tombstones."""

    @pytest.fixture(scope="class")
    def certificates(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("certificates")
        return [make_certificate(folder, name) for name in ("right", "wrong")]

    @pytest.fixture(scope="class")
    def server(self, fleet, certificates):
        right, store = certificates[0], certificates[0].with_suffix(".p12")
        files = ["-in", right, "-inkey", right.with_suffix(".key"), "-out", store]
        subprocess.run(["openssl", "pkcs12", "-export", "-passout", "pass:x", *files], check=True)
        server = fleet.start(
            "cassandra",
            "authenticator: PasswordAuthenticator",
            "authorizer: CassandraAuthorizer",
            "partitioner: RandomPartitioner",
            "tombstone_failure_threshold: 100",
            "tombstone_warn_threshold: 50",
            f"client_encryption_options: {{enabled: true, optional: true, keystore: '{store}', "
            "keystore_password: x, store_type: PKCS12}",
        )
        yield server
        server.remove()

    @pytest.fixture
    def source(self, server, new_keyspace):
        made = []

        def has_its_first_role():
            try:
                login = PlainTextAuthProvider("cassandra", "cassandra")
                made.append(new_keyspace(server, auth_provider=login))
            except NoHostAvailable:
                return False
            return True

        wait_until(has_its_first_role)
        (source,) = made
        source.run(f"""
            CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t (id, v) VALUES (1, 'x');
            CREATE ROLE IF NOT EXISTS reader WITH LOGIN = true
              AND PASSWORD = '{clients.READER_PASSWORD}';
            GRANT SELECT ON KEYSPACE {source.name} TO reader;
        """)
        source.url = clients.as_user(source.url, clients.READER, clients.READER_PASSWORD)
        return source

    def test_logins(self, source, postgres):
        run("copy", source, postgres)
        assert_equal_in_sql(source, postgres)
        wrong = clients.as_user(source.url, "reader", clients.READER_PASSWORD + "x")
        assert "login was refused" in run("copy", wrong, postgres, expect=4).err
        assert "wants a login" in run("copy", source.server.url + "k", postgres, expect=4).err
        assert "MODIFY" in load(source, [{"id": 2}], expect=4).err

    def test_tls(self, source, postgres, certificates):
        right, wrong = certificates
        by_name = source.url.replace("127.0.0.1", "localhost")
        for url, trusted in [
            (f"{source.url}?ssl-mode=REQUIRED", True),
            (f"{source.url}?ssl-mode=VERIFY_CA", False),
            (f"{source.url}?ssl-ca={right}&protocol_version=4", True),
            (f"{source.url}?ssl-ca={wrong}", False),
            (f"{source.url}?ssl-mode=VERIFY_IDENTITY&ssl-ca={right}", False),
            (f"{by_name}?ssl-mode=VERIFY_IDENTITY&ssl-ca={right}", True),
        ]:
            ended = run("copy", url, postgres, expect=0 if trusted else 4)
            assert ("TLS failed" not in ended.err) == trusted
        assert_equal_in_sql(source, postgres)

    def test_a_range_that_the_server_gives_up_on_is_split(self, source, postgres):
        source.query("CREATE TABLE holes (id int PRIMARY KEY, a int, b int)")
        source.write_all("INSERT INTO holes (id, a, b) VALUES (?, 1, null)", zip(range(2000)))
        with pytest.raises(Exception, match="TOMBSTONES"):
            source.query("SELECT * FROM holes")
        run("copy", source, postgres, "--tables", "holes")
        assert postgres.select(source, "holes", "id, a, b") == [(n, 1, None) for n in range(2000)]
