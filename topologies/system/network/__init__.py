"""Hosts in network namespaces of their own, which need no root and have no route out."""
