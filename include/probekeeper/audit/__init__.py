"""Reviews one list today: visits it, asks the witnesses, and queues what it finds."""
