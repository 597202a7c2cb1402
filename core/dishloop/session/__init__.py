"""What is known of a session: its document, metrics, phases and timing."""
