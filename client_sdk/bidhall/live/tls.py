"""TLS in memory, so that it also works inside the TLS connection to an https:// proxy."""

import socket
import ssl
from contextlib import suppress

RECORD_BYTES = 2**14


class TlsSession:
    """Encrypts and decrypts one connection's bytes. It is not thread-safe."""

    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)

    def run_handshake(self, sock: socket.socket) -> None:
        """Negotiate over the blocking socket `sock`. The last record is sent by the first `encrypt_bytes`."""
        while True:
            with suppress(ssl.SSLWantReadError):
                return self._session.do_handshake()
            sock.sendall(self._outgoing.read())
            if data := sock.recv(RECORD_BYTES):
                self._incoming.write(data)
            else:
                self._incoming.write_eof()

    def encrypt_bytes(self, plaintext: bytes) -> bytes:
        """Return the bytes to send for `plaintext`, preceded by any that TLS itself must send."""
        if plaintext:
            self._session.write(plaintext)
        return self._outgoing.read()

    def decrypt_bytes(self, ciphertext: bytes) -> bytes:
        """Return the plaintext of the records that `ciphertext` completes."""
        self._incoming.write(ciphertext)
        records = []
        with suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            while record := self._session.read(RECORD_BYTES):
                records.append(record)
        return b"".join(records)
