"""What one end of a TCP connection hears."""

PATIENCE = 20
MOMENT = 0.15


def heard(end, seconds=PATIENCE):
    """Bytes, b"" for a close, "reset", or None for silence."""
    end.settimeout(seconds)
    try:
        return end.recv(1 << 16)
    except TimeoutError:
        return None
    except ConnectionResetError:
        return "reset"


def passes(source, sink):
    source.sendall(b"x")
    return heard(sink) == b"x"
