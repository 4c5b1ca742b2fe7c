"""Words that several fixes share. A fix, applied as written, must draw no new finding."""

from xml.sax.saxutils import quoteattr

SHARED_STORE = "/mnt/shared/kahadb"
YOUR_MOUNT = "For /mnt/shared, write a mount that all nodes share."


def put_kahadb(directory: str = SHARED_STORE) -> str:
    adapter = f'<kahaDB directory={quoteattr(directory)} lockKeepAlivePeriod="2000"/>'
    fix = f"Put <persistenceAdapter>{adapter}</persistenceAdapter> in <broker>."
    return f"{fix} {YOUR_MOUNT}" if directory == SHARED_STORE else fix
