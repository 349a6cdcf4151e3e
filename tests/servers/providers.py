"""A loopback server that returns scripted responses in the wire format of each provider's own API."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.servers.models import HttpErrorResponse

PROMPT_TOKENS, COMPLETION_TOKENS = 2000, 20
REASONING, SIGNATURE = "The policy decides this.", "c2lnbmF0dXJl"


@dataclass(frozen=True)
class ProviderTurn:
    text: str = ""
    tool_arguments: dict | None = None
    """If set, the turn calls get_order with these arguments."""
    finish_reason: str | None = None
    """The provider-specific value."""
    refusal: str | None = None
    cached_tokens: int = 0
    completion_tokens: int = COMPLETION_TOKENS


@dataclass(frozen=True)
class ProviderRequest:
    path: str
    headers: dict
    body: dict


def render_chat_completion(turn, model):
    message = {"role": "assistant", "content": turn.text or None, "refusal": turn.refusal, "annotations": []}
    if turn.tool_arguments:
        function = {"name": "get_order", "arguments": json.dumps(turn.tool_arguments)}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    usage = {
        "prompt_tokens": PROMPT_TOKENS,
        "completion_tokens": turn.completion_tokens,
        "total_tokens": PROMPT_TOKENS + turn.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
    }
    if "deepseek" in model:
        message["reasoning_content"] = REASONING
        usage["prompt_cache_hit_tokens"] = turn.cached_tokens
    finish_reason = turn.finish_reason or ("tool_calls" if turn.tool_arguments else "stop")
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice], "usage": usage}


def render_openai_response(turn, model):
    summary = [{"type": "summary_text", "text": REASONING}]
    output = [{"id": "rs_1", "type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE}]
    status = "incomplete" if turn.finish_reason else "completed"
    if turn.text or turn.refusal:
        text = {"type": "output_text", "text": turn.text, "annotations": []}
        content = {"type": "refusal", "refusal": turn.refusal} if turn.refusal else text
        output.append({"id": "msg_1", "type": "message", "role": "assistant", "status": status, "content": [content]})
    if turn.tool_arguments:
        call = {"call_id": "call_1", "name": "get_order", "arguments": json.dumps(turn.tool_arguments)}
        output.append({"id": "fc_1", "type": "function_call", "status": status, **call})
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": status,
        "error": None,
        "incomplete_details": turn.finish_reason and {"reason": turn.finish_reason},
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": PROMPT_TOKENS,
            "input_tokens_details": {"cached_tokens": turn.cached_tokens},
            "output_tokens": turn.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": 10},
            "total_tokens": PROMPT_TOKENS + turn.completion_tokens,
        },
    }


def render_anthropic_message(turn, model):
    content = [{"type": "thinking", "thinking": REASONING, "signature": SIGNATURE}]
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    if turn.tool_arguments:
        content.append({"type": "tool_use", "id": "toolu_1", "name": "get_order", "input": turn.tool_arguments})
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": turn.finish_reason or ("tool_use" if turn.tool_arguments else "end_turn"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": PROMPT_TOKENS - turn.cached_tokens,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": turn.cached_tokens,
            "output_tokens": turn.completion_tokens,
        },
    }


def render_gemini_content(turn, model):
    parts = [{"text": REASONING, "thought": True}]
    if turn.text:
        parts.append({"text": turn.text})
    if turn.tool_arguments:
        call = {"name": "get_order", "args": turn.tool_arguments}
        parts.append({"functionCall": call, "thoughtSignature": SIGNATURE})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": turn.finish_reason or "STOP", "index": 0}
    usage = {
        "promptTokenCount": PROMPT_TOKENS,
        "cachedContentTokenCount": turn.cached_tokens,
        "candidatesTokenCount": turn.completion_tokens,
        "totalTokenCount": PROMPT_TOKENS + turn.completion_tokens,
    }
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model, "responseId": "1"}


def render_ollama_chat(turn, model):
    message = {"role": "assistant", "content": turn.text, "thinking": REASONING}
    if turn.tool_arguments:
        message["tool_calls"] = [{"function": {"name": "get_order", "arguments": turn.tool_arguments}}]
    return {
        "model": model,
        "created_at": "2027-01-01T00:00:00Z",
        "message": message,
        "done": True,
        "done_reason": turn.finish_reason or "stop",
        "prompt_eval_count": PROMPT_TOKENS,
        "eval_count": turn.completion_tokens,
    }


RENDERERS = {
    "/chat/completions": render_chat_completion,
    "/responses": render_openai_response,
    "/messages": render_anthropic_message,
    ":generateContent": render_gemini_content,
    "/api/chat": render_ollama_chat,
}


@dataclass
class FakeProviderServer:
    url: str = ""
    requests: list = field(default_factory=list)
    responses: list = field(default_factory=list)

    def script_responses(self, *responses):
        """Set the responses: ProviderTurns, HttpErrorResponses, JSON bodies or web.Responses. The last repeats."""
        self.responses = list(responses)

    async def handle_request(self, http_request):
        request = ProviderRequest(http_request.path_qs, dict(http_request.headers), await http_request.json())
        self.requests.append(request)
        response = self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]
        if isinstance(response, HttpErrorResponse):
            body = {"error": {"code": response.status, "message": response.message or "Scripted error"}}
            return web.json_response(body, status=response.status, headers=response.headers)
        if isinstance(response, ProviderTurn):
            [render] = (render for suffix, render in RENDERERS.items() if http_request.path.endswith(suffix))
            response = render(response, request.body.get("model", ""))
        return response if isinstance(response, web.Response) else web.json_response(response)


@asynccontextmanager
async def run_provider_server():
    provider, app = FakeProviderServer(), web.Application()
    app.router.add_post("/{path:.*}", provider.handle_request)
    async with TestServer(app, host="127.0.0.1") as server:
        provider.url = str(server.make_url("")).rstrip("/")
        yield provider
