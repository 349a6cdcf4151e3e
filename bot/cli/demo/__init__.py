"""`deskhand demo`: runs the service against a loopback mailbox."""
