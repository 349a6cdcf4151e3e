import socket

from bot.server import create_listening_socket


def test_accepted_socket_has_tcp_nodelay():
    with create_listening_socket("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
