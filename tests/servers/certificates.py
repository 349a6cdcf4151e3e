"""Creates a private certificate authority and a loopback server certificate."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import trustme


@dataclass(frozen=True)
class Certificates:
    ca_file: Path
    server_file: Path

    def create_server_context(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.server_file)
        return context


def create_certificates(directory, names=("127.0.0.1", "localhost")):
    authority = trustme.CA()
    certificates = Certificates(directory / "ca.pem", directory / "server.pem")
    authority.cert_pem.write_to_path(certificates.ca_file)
    authority.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(certificates.server_file)
    return certificates
