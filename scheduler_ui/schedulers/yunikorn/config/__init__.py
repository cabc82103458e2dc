"""Reading and editing the text of a queues.yaml."""
