"""`warn run`: the small, long-lived process that starts cycles and retries deliveries."""
