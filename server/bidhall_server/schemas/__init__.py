"""The validated shapes of configuration, requests and responses. They hold no logic that needs state."""
