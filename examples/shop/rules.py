"""Ownership lookups and preconditions for the shop's tools. Each check returns the records that it loaded."""

from collections import Counter

from routing.tools.define import NothingToDo, Refused

from .records import Order, OrderItem, PostalAddress, ProductVariant, ShopUser
from .store import store


def get_order_owner(order_id: str) -> str | None:
    order = store.get_order(order_id)
    return get_account_owner(order.user_id) if order else None


def get_account_owner(user_id: str) -> str | None:
    user = store.get_user(user_id)
    return user.email if user else None


def check_cancellation(order_id: str) -> tuple[Order, ShopUser]:
    if (order := store.get_order(order_id)) and order.status == "cancelled":
        raise NothingToDo(f"Order {order_id} is already cancelled.")
    return _require_order_status("pending", order_id)


def check_address_change(order_id: str) -> tuple[Order, ShopUser]:
    return _require_order_status("pending", order_id)


def check_payment_change(order_id: str, payment_method_id: str) -> tuple[Order, ShopUser]:
    order, user = _require_order_status("pending", order_id)
    if order.get_net_payments().keys() == {payment_method_id}:
        raise NothingToDo(f"Order {order_id} is already paid that way.")
    _require_funds(user, payment_method_id, sum(order.get_net_payments().values()))
    return order, user


def check_item_change(
    order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> tuple[Order, ShopUser]:
    order, user = _require_order_status("pending", order_id)
    _require_funds(user, payment_method_id, compute_price_difference(match_replacements(order, item_ids, new_item_ids)))
    if any(old_id == new_id for old_id, new_id in zip(item_ids, new_item_ids, strict=True)):
        raise Refused("Each new item must differ from the one that it replaces.")
    return order, user


def check_exchange(
    order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
) -> tuple[Order, ShopUser]:
    order, user = _require_order_status("delivered", order_id)
    _require_funds(user, payment_method_id, compute_price_difference(match_replacements(order, item_ids, new_item_ids)))
    return order, user


def check_return(order_id: str, item_ids: list[str], payment_method_id: str) -> tuple[Order, ShopUser]:
    order, user = _require_order_status("delivered", order_id)
    _require_items(order, item_ids)
    _require_funds(user, payment_method_id, 0)
    if (
        payment_method_id not in order.get_net_payments()
        and user.payment_methods[payment_method_id].source != "gift_card"
    ):
        raise Refused("A refund goes to the original payment method or to a gift card.")
    return order, user


def require_new_address(current_address: PostalAddress, new_address: PostalAddress) -> None:
    if current_address == new_address:
        raise NothingToDo("That is already the address.")


def match_replacements(
    order: Order, item_ids: list[str], new_item_ids: list[str]
) -> list[tuple[OrderItem, ProductVariant]]:
    if len(item_ids) != len(new_item_ids):
        raise Refused("Each item needs exactly one replacement.")
    _require_items(order, item_ids)
    remaining_items, pairs = list(order.items), []
    for item_id, new_item_id in zip(item_ids, new_item_ids, strict=True):
        item = remaining_items.pop([candidate.item_id for candidate in remaining_items].index(item_id))
        product = store.get_product(item.product_id)
        variant = product.variants.get(new_item_id) if product else None
        if not variant or not variant.available:
            raise Refused(f"Item {new_item_id} is not an available variant of the {item.name}.")
        pairs.append((item, variant))
    return pairs


def compute_price_difference(pairs: list[tuple[OrderItem, ProductVariant]]) -> float:
    return round(sum(variant.price - item.price for item, variant in pairs), 2)


def _require_order_status(status: str, order_id: str) -> tuple[Order, ShopUser]:
    order = store.get_order(order_id)
    user = store.get_user(order.user_id) if order else None
    if not order or not user:
        raise Refused(f"There is no order {order_id}.")
    if order.status != status:
        raise Refused(f"This needs a {status} order, and {order_id} is already {order.status}.")
    return order, user


def _require_items(order: Order, item_ids: list[str]) -> None:
    if missing_items := Counter(item_ids) - Counter(item.item_id for item in order.items):
        raise Refused(f"Order {order.order_id} does not hold item {', '.join(missing_items)}, or not that many.")


def _require_funds(user: ShopUser, payment_method_id: str, amount: float) -> None:
    if not (method := user.payment_methods.get(payment_method_id)):
        raise Refused("That payment method is not on the account.")
    if method.balance is not None and method.balance < round(amount, 2):
        raise Refused(f"The gift card holds {method.balance:.2f}, and this needs {amount:.2f}.")
