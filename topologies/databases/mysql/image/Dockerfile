# A server with its data folder initialised, so that a container answers within a second.
ARG BASE
FROM $BASE
RUN mariadb-install-db --no-defaults --datadir=/data --user=root --force --skip-test-db --skip-name-resolve \
        --auth-root-authentication-method=socket --innodb-log-file-size=16M
