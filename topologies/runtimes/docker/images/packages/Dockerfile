# Debian's packages on a base image: from debs/ if they were downloaded beforehand, or else from the network.
ARG BASE
FROM $BASE
ARG PACKAGES
COPY debs /debs
RUN set -e; export DEBIAN_FRONTEND=noninteractive; \
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d; \
    mkdir -p /usr/share/man/man1; \
    if ls /debs/*.deb >/dev/null 2>&1; then PACKAGES="/debs/*.deb"; else apt-get update; fi; \
    apt-get install -y --no-install-recommends $PACKAGES; \
    rm -rf /debs /var/lib/apt/lists/*
