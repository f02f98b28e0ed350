"""What a deployment runs on: the database, the storage, the broker and this machine's folders."""
