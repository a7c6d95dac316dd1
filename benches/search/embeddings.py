"""Serves all-MiniLM-L6-v2 on loopback as an OpenAI-compatible embeddings endpoint.

pip install huggingface_hub numpy onnxruntime 'tokenizers<1'
python benches/search/embeddings.py PORT
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # As sentence-transformers runs this model.

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # Its threads spin, and would take time from what is measured.
model = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"), options)
tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
tokenizer.enable_truncation(MAX_TOKENS)
tokenizer.no_padding()
cores = ThreadPoolExecutor(os.cpu_count())


def embed(text: str) -> list[float]:
    """The mean of the token vectors, at unit length."""
    ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    mean = model.run(None, inputs)[0][0].mean(axis=0)
    return [float(x) for x in mean / np.linalg.norm(mean)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = [
            {"object": "embedding", "index": index, "embedding": vector}
            for index, vector in enumerate(cores.map(embed, request["input"]))
        ]
        body = json.dumps({"object": "list", "model": REPOSITORY, "data": data})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        """A line for each of thousands of requests would bury any error."""


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
