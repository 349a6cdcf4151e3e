"""Replaces `Router.route_request` in a running installation, and builds decisions that cite its real sources."""

import asyncio

from bot.corpus.sync import sync_location
from routing.decision import Decision, RoutingOutcome
from routing.request import Caller, Request

KAYAKS_QUESTION, KAYAKS_ANSWER, KAYAKS_URL = (
    "Can I rent a kayak from you?",
    "Kayaks cost £20 a day.",
    "https://help.example/kayaks",
)
DOGS_QUESTION, DOGS_ANSWER, DOGS_URL = (
    "Are dogs allowed in your showroom?",
    "Dogs are welcome.",
    "https://help.example/dogs",
)
PARTIAL_HANDOFF_REASON = "No source covers the scout discount."
NO_ANSWER = RoutingOutcome("handoff", "No source covers it.")
GREETING = RoutingOutcome("chat", "It is a greeting.", "Hello! What can I help you with?")
_FAQ_ENTRIES = {"kayaks": (KAYAKS_QUESTION, KAYAKS_ANSWER, KAYAKS_URL), "dogs": (DOGS_QUESTION, DOGS_ANSWER, DOGS_URL)}


class StubRouter:
    def __init__(self, installation):
        self._installation = installation
        self.requests = []
        self.hits = {}
        self.release_event = asyncio.Event()
        self.release_event.set()
        self.get_response = lambda request: NO_ANSWER
        """Returns a RoutingOutcome or a Decision."""

    def ingest_entry(self, name, *, public):
        path = self._installation.home / f"{name}.csv"
        path.write_text(f"id,question,answer,url,category\n{name},{','.join(_FAQ_ENTRIES[name])},{name}\n")
        sync_location(self._installation.database, str(path), public=public)

    async def start_service(self, config="", **options):
        for name in _FAQ_ENTRIES:
            self.ingest_entry(name, public=True)
        await self._installation.start_service(config, **options)
        router = self._installation.service.container.router
        self._original_route_request, router.route_request = router.route_request, self._route_request
        self.hits = {name: await self.find_cited_hit(question) for name, (question, _, _) in _FAQ_ENTRIES.items()}

    async def find_cited_hit(self, question):
        [hit] = (
            await self._original_route_request(Request(question, Caller("customer", "public")))
        ).outcome.cited_sources
        return hit

    def create_answer(self):
        return RoutingOutcome("answer", "It matches a stored entry.", KAYAKS_ANSWER, (self.hits["kayaks"],))

    def create_partial_answer(self, **fields):
        return RoutingOutcome("handoff", PARTIAL_HANDOFF_REASON, KAYAKS_ANSWER, (self.hits["kayaks"],), **fields)

    async def _route_request(self, request):
        self.requests.append(request)
        await self.release_event.wait()
        result = self.get_response(request)
        return result if isinstance(result, Decision) else create_decision(result)


def create_decision(outcome, route="faq", steps=(), **fields):
    return Decision(route, outcome, 0.1, outcome.cited_sources, steps, **fields)
