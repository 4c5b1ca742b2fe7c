# Every link passes through here: Toxiproxy shapes it, and nftables partitions it.
ARG BASE
FROM $BASE
COPY toxiproxy-* /usr/local/bin/toxiproxy-server
