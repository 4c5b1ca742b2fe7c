# A server with its data folder initialised, so that a container answers within a second.
ARG BASE
FROM $BASE
RUN ln -s /usr/lib/postgresql/*/bin/postgres /usr/local/bin/ \
    && install -d -o postgres -g postgres -m 700 /data \
    && runuser -u postgres -- /usr/lib/postgresql/*/bin/initdb --pgdata=/data --username=onemaster \
        --encoding=UTF8 --locale=C --wal-segsize=1 --no-sync \
    && echo 'host all,replication all all scram-sha-256' >/data/pg_hba.conf
COPY start.sh /start.sh
