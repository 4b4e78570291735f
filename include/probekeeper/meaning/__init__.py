"""What pages mean across languages: the embedding model, and translation into English."""
