"""The driver of Apache ActiveMQ Classic."""
