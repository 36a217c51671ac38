"""The server's commands. Each imports the server only when it runs."""
