"""The shop's data store. db.json is read-only; modified records are stored in SQLite and take precedence."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .records import Order, Product, ShopUser

_SCHEMA = """
CREATE TABLE IF NOT EXISTS changed (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, record TEXT NOT NULL);
"""


class ShopStore:
    def __init__(self, data_path: Path, directory: Path) -> None:
        content = data_path.read_bytes()
        self._data = json.loads(content)
        self._user_ids = {user["email"].lower(): user_id for user_id, user in self._data["users"].items()}
        directory.mkdir(parents=True, exist_ok=True)
        # The name includes a hash of the data, so that each db.json has its own modifications.
        path = directory / f"shop-{hashlib.sha256(content).hexdigest()[:12]}.db"
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._connection.executescript(_SCHEMA)
        self._lock = threading.RLock()

    def get_order(self, order_id: str) -> Order | None:
        record = self._get_record("orders", order_id)
        return Order.model_validate(record) if record else None

    def get_user(self, user_id: str) -> ShopUser | None:
        record = self._get_record("users", user_id)
        return ShopUser.model_validate(record) if record else None

    def find_user_id(self, email: str) -> str | None:
        return self._user_ids.get(email.lower())

    def get_product(self, product_id: str) -> Product | None:
        record = self._data["products"].get(product_id)
        return Product.model_validate(record) if record else None

    def get_product_ids(self) -> dict[str, str]:
        return dict(sorted((product["name"], key) for key, product in self._data["products"].items()))

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def save_records(self, key: str, result: Order | ShopUser, *related_records: ShopUser) -> None:
        for record in (result, *related_records):
            name = f"orders/{record.order_id}" if isinstance(record, Order) else f"users/{record.user_id}"
            self._connection.execute("REPLACE INTO changed VALUES (?, ?)", (name, record.model_dump_json()))
        self._connection.execute("INSERT INTO results VALUES (?, ?)", (key, result.model_dump_json(exclude_none=True)))

    def get_result(self, key: str) -> object:
        return self._query_record("SELECT record FROM results WHERE key = ?", key)

    def _get_record(self, table: str, name: str) -> object:
        modified_record = self._query_record("SELECT record FROM changed WHERE id = ?", f"{table}/{name}")
        return modified_record or self._data[table].get(name)

    def _query_record(self, query: str, key: str) -> object:
        with self._lock:
            row = self._connection.execute(query, (key,)).fetchone()
        return json.loads(row[0]) if row else None


store = ShopStore(
    Path(os.environ.get("SHOP_DB") or Path(__file__).with_name("db.json")),
    Path(os.environ.get("DESKHAND_HOME") or "~/.deskhand").expanduser(),
)
