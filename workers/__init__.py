"""What people start: the commands, the trainer, the HTTP API and the local stack."""
