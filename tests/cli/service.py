"""A stand-in for a service on Harrow, which misbehaves on request. Usage: service.py PORT [FAULT]

It adds its process id to the file in SERVICE_IDS, and writes an event log by hand: a pause of 900 ms at its start,
one of 7 ms at its 5th request, and one of 800 ms when it is told to end."""
import itertools
import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

port, fault = int(sys.argv[1]), "".join(sys.argv[2:])
numbers = itertools.count(1)


def log(*pauses):
    """Each is a start and a length."""
    line = {"version": 1, "pause_ms": 1, "start_ms": pauses[0][0], "heaps": 1,
            "backend": "server" if os.environ.get("HARROW_Server") == "true" else "workstation",
            "pauses": [{"start_ms": start, "pause_ms": length} for start, length in pauses]}
    with open(os.environ["HARROW_EventLog"].replace("%p", str(os.getpid())), "a") as file:
        print(json.dumps(line), file=file)


def end(*_):
    log((30, 800))
    os._exit(0)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        number = next(numbers)
        active = fault if number >= 5 or fault in ("mute", "babbles") else ""
        if number == 5:
            log((5, 700), (20, 7))  # as of a background collection that began before the load
        if active == "crashes":
            os.write(2, b"out of luck\n")
            os._exit(3)
        if active in ("mute", "hangs"):
            time.sleep(600)
        if active == "dawdles" and number == 5:
            time.sleep(1.2)
        if active == "drops" and number == 5:
            self.close_connection = True
            return
        status = 404 if self.path == "/missing" else 500 if active == "errs" and number == 5 else 200
        protocol = "SMTP/1.1" if active == "babbles" else "HTTP/1.1"
        self.wfile.write(f"{protocol} {status} Whatever\r\nContent-Length: 0\r\n\r\n".encode())


with open(os.environ["SERVICE_IDS"], "a") as ids:
    print(os.getpid(), file=ids)
signal.signal(signal.SIGTERM, signal.SIG_IGN if fault == "stubborn" else end)
log((10, 900))
ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
