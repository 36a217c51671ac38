"""The server: accounts, competitions, live games, storage, REST and web pages."""
