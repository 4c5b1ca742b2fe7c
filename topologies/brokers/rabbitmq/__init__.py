"""RabbitMQ, with quorum queues or mirrored ones."""
