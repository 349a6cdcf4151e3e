"""A real llama.cpp server on loopback, with SmolLM2-135M-Instruct."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from filelock import FileLock

from knowledge.encoders.weights import get_cache_directory
lazy from tests.servers.llama_gguf import convert_model

MODEL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 2048
_STARTUP_TIMEOUT_SECONDS = 120


def get_model_path():
    """Return the cached GGUF file of MODEL_NAME. The first call downloads and converts the model."""
    model_path = get_cache_directory("gguf") / f"{Path(MODEL_NAME).name}-q8.gguf"
    model_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(model_path.with_suffix(".lock")):
        if not model_path.exists():
            with tempfile.TemporaryDirectory(dir=model_path.parent) as directory:
                f16_path, q8_path = Path(directory, "f16.gguf"), Path(directory, "q8.gguf")
                convert_model(MODEL_NAME, f16_path)
                subprocess.run(["llama-quantize", f16_path, q8_path, "Q8_0"], check=True, capture_output=True)
                q8_path.rename(model_path)
    return model_path


@contextmanager
def run_llama_server(model_path=None, thread_count=1):
    """Serve the GGUF file at `model_path`, by default MODEL_NAME, and yield the OpenAI-compatible base URL."""
    executable = shutil.which("llama-server")
    assert executable, "llama-server is not on PATH. .ci/run shows how to install llama.cpp."
    command = [executable, "--model", model_path or get_model_path(), "--jinja", "--ctx-size", str(CONTEXT_TOKENS)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # One slot, so that concurrent requests queue and each gets all of CONTEXT_TOKENS.
    command += ["--parallel", "1", "--host", "127.0.0.1", "--port", str(port)]
    # Its threads busy-wait for each other, so on a loaded machine one thread generates faster than several.
    command += ["--threads", str(thread_count)]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            _wait_until_healthy(process, f"http://127.0.0.1:{port}/health", Path(log.name))
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            # SIGTERM would wait for a running completion, and the server has no state to save.
            process.kill()


def _wait_until_healthy(process, health_url, log_path):
    deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
    with httpx2.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                if client.get(health_url).is_success:
                    return
            time.sleep(0.1)
    cause = (
        f"was not healthy after {_STARTUP_TIMEOUT_SECONDS} seconds"
        if process.returncode is None
        else f"exited with status {process.returncode}"
    )
    raise RuntimeError(f"llama-server {cause}. Its log ends:\n{log_path.read_text(errors='replace')[-2000:]}")
