from bot.auth.token_rate_limit import TokenRateLimiter
from bot.config.web import WebConfig
from bot.db.models.inbox import InboundEvent

MISSING_PATH = f"/api/conversations/{32 * '0'}"


def test_default_limit_is_a_sliding_window_per_token():
    limiter = TokenRateLimiter(WebConfig().api_requests_per_minute)

    assert {limiter.admit_request("widget", index / 20) for index in range(600)} == {0}
    assert [limiter.admit_request("widget", seconds) for seconds in (30.5, 59.5)] == [30, 1]
    assert limiter.admit_request("other", 59.5) == 0
    assert [limiter.admit_request("widget", 60.01) for _ in range(2)] == [0, 1]


async def test_request_past_the_limit_gets_documented_429_and_stores_nothing(api, installation):
    await api.start_server("[web]\napi_requests_per_minute = 2")
    client, other_client = api.create_client("widget"), api.create_client("other")
    statuses = [(await client.send_request("GET", MISSING_PATH)).status for _ in range(2)]

    response = await client.send_request("POST", "/api/conversations", {"text": "Hello"})

    assert (*statuses, response.status) == (404, 404, 429)
    assert 0 < int(response.headers["Retry-After"]) <= 61 and "api_requests_per_minute" in response.body["error"]
    assert installation.list_rows(InboundEvent) == []
    assert (await other_client.send_request("GET", MISSING_PATH)).status == 404
    document = await client.request_json("GET", "/openapi.json")
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert {tuple(operation["responses"]["429"]["headers"]) for operation in operations} == {("Retry-After",)}
