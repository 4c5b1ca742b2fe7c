"""Self-contained pages: of a run, of a comparison and of an audit."""
