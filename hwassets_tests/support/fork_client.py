"""Stands in for the `hwassets` script in a shell. It hands its arguments and streams to the test, which forks."""

import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
    connection.connect(sys.argv[1])
    socket.send_fds(connection, [json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode()], [0, 1, 2])  # noqa: PTH109
    sys.exit(int(connection.recv(16)))
