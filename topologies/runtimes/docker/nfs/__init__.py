"""shared-nfs: a real NFS server, and for each node a Linux kernel of its own to mount it."""
