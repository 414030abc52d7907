"""Delta tables, through deltalake."""

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from support.targets.lake import Lake

KEY = "rowferry.key"


class Delta(Lake):
    always_loses = "its history"
    scheme = "delta"

    def location(self, name):
        return "/".join([self.folder.location, *name])

    @property
    def login(self):
        if not (s3 := self.folder.store):
            return None
        login = {"access_key_id": s3.key, "secret_access_key": s3.secret, "region": s3.region}
        return login | {"endpoint_url": s3.endpoint, "allow_http": "true"}

    def table(self, name, **options):
        return DeltaTable(self.location(name), storage_options=self.login, **options)

    def make(self, name, schema, key):
        DeltaTable.create(
            self.location(name),
            schema,
            configuration={KEY: ",".join(key)} if key else None,
            raise_if_key_not_exists=False,
            storage_options=self.login,
        )

    def read(self, name):
        return self.table(name).to_pyarrow_dataset().to_table()

    def files(self, name):
        return self.table(name).file_uris()

    def query(self, name, sql):
        """Its engine passes over files by their statistics."""
        return pa.table(QueryBuilder().register("t", self.table(name)).execute(sql).read_all())

    def history(self, source, table):
        name = self.name(source.name, table)
        versions = (self.table(name, version=n) for n in range(self.table(name).version() + 1))
        return [
            (
                each.metadata().id,
                sorted(map(repr, each.to_pyarrow_dataset().to_table().to_pylist())),
            )
            for each in versions
        ]

    def rewrite(self, name, rows):
        write_deltalake(self.table(name), rows, mode="overwrite", schema_mode="overwrite")

    def key(self, name):
        return self.table(name).metadata().configuration[KEY].split(",")


class DeltaOnS3(Delta):
    server_kind = "s3"
    is_variant = True


KINDS = {"delta": Delta, "delta-s3": DeltaOnS3}
