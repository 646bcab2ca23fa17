"""The `ssl` module: `tls`, with CPython's names for arguments, and with files as well as bytes."""

import tls
from tls import *  # noqa: F403


def _contents(path_or_data):
    if not isinstance(path_or_data, str):
        return path_or_data
    with open(path_or_data, "rb") as file:
        return file.read()


class SSLContext:
    def __init__(self, protocol):
        self._context = context = tls.SSLContext(protocol)
        # Scripts for MicroPython expect this, as it has no store of authorities to verify against.
        context.verify_mode = tls.CERT_NONE
        self.get_ciphers = context.get_ciphers
        self.set_ciphers = context.set_ciphers

    @property
    def verify_mode(self):
        return self._context.verify_mode

    @verify_mode.setter
    def verify_mode(self, mode):
        self._context.verify_mode = mode

    def load_cert_chain(self, certfile, keyfile=None):
        key = certfile if keyfile is None else keyfile
        self._context.load_cert_chain(_contents(certfile), _contents(key))

    def load_verify_locations(self, cafile=None, cadata=None):
        if cafile is not None:
            self._context.load_verify_locations(_contents(cafile))
        if cadata is not None or cafile is None:
            self._context.load_verify_locations(cadata.encode() if type(cadata) is str else cadata)

    def wrap_socket(
        self, sock, server_side=False, do_handshake_on_connect=True, server_hostname=None
    ):
        return self._context.wrap_socket(
            sock,
            server_side=server_side,
            do_handshake_on_connect=do_handshake_on_connect,
            server_hostname=server_hostname,
        )


def wrap_socket(
    sock,
    server_side=False,
    key=None,
    cert=None,
    cert_reqs=tls.CERT_NONE,
    cadata=None,
    server_hostname=None,
    do_handshake=True,
):
    context = SSLContext(tls.PROTOCOL_TLS_SERVER if server_side else tls.PROTOCOL_TLS_CLIENT)
    context.verify_mode = cert_reqs
    if key is not None or cert is not None:
        context._context.load_cert_chain(cert, key)
    if cadata is not None:
        context.load_verify_locations(cadata=cadata)
    return context.wrap_socket(sock, server_side, do_handshake, server_hostname)
