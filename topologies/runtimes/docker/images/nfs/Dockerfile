# The NFS server, and a node's host: a Linux kernel that runs as a process, on this file system.
ARG BASE
FROM $BASE
# rpc.statd looks up each peer's name, and there is no one to ask.
RUN sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf \
    && ln -sT /usr/lib/uml/modules /lib/modules
