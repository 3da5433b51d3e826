"""A `python` for DVC to call that has already imported torch and the other slow libraries.

A server forks for each stage script, which runs with the caller's folder, environment and streams,
and imports the project's own copy of whywrong. That saves some five seconds a stage.
"""

import json
import os
import socket
import sys

SLOW = (
    "pandas pyarrow.parquet scipy.optimize scipy.special sklearn.feature_extraction.text "
    "sklearn.metrics pydantic ruamel.yaml openai math_verify jinja2 torch torch.distributed.fsdp "
    "transformers.models.auto.tokenization_auto transformers.models.qwen2.modeling_qwen2 "
    "transformers.models.bert.modeling_bert peft dvclive.live bitsandbytes datasets"
)


def serve(address):
    import importlib
    import signal

    for name in SLOW.split():
        importlib.import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            connection.send(bytes([run_script(connection)]))
            os._exit(0)
        connection.close()


def run_script(connection):
    import runpy
    import traceback
    from pathlib import Path

    _, streams, *_ = socket.recv_fds(connection, 1, 3)
    folder, environment, sys.argv = json.loads(connection.makefile().readline())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        print(stop.code or "", file=sys.stderr)
        return bool(stop.code)
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def call(address, arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b" "], [0, 1, 2])
        connection.sendall(
            json.dumps([os.path.realpath("."), dict(os.environ), arguments]).encode()
        )
        connection.sendall(b"\n")
        sys.exit(connection.recv(1) != b"\0")


if __name__ == "__main__":
    call(sys.argv[1], sys.argv[2:]) if sys.argv[2:] else serve(sys.argv[1])
