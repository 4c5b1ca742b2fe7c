"""From a history to a verdict, and a run's stored results."""
