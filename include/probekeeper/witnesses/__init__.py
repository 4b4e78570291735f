"""What others have seen of a URL."""
