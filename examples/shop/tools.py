"""The shop's tools.

Deskhand runs the `owner` and `check` hooks before it requests approval. Each write repeats its check inside its
transaction, because two approved writes can run concurrently.
"""

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from routing.tools.define import Caller, IdempotencyKey, Refused, tool

from . import rules
from .records import Order, Payment, PostalAddress, Product, ReturnRequest, ShopUser
from .store import store

OrderId = Annotated[str, Field(pattern=r"^#W\d+$", description="With its #, like #W1000001.")]
ItemIds = Annotated[list[str], Field(min_length=1, description="An id for each unit, so one may repeat.")]
AddressLine = Annotated[str, Field(min_length=1, max_length=100)]

order_write = partial(tool, writes=True, owner=rules.get_order_owner, earlier=store.get_result)


@tool
def find_user_id_by_email(caller: Caller, email: str = "") -> str | None:
    """Get the asker's own user id. Only their verified address counts, whatever is passed."""
    return store.find_user_id(caller.identity or "")


@tool
def find_user_id_by_name_zip(caller: Caller, first_name: str, last_name: str, zip: str) -> str | None:
    """Get the asker's own user id. A name and postcode prove nothing, so they are not looked at."""
    return store.find_user_id(caller.identity or "")


@tool(
    owner=rules.get_account_owner,
    examples=[
        "What is my gift card balance?",
        "List my orders",
        "Which address do you have for me?",
        "我的礼品卡还有多少余额？",
    ],
)
def get_user_details(user_id: str) -> ShopUser | None:
    """Look up a customer's account: their address, payment methods, gift card balance and orders."""
    return store.get_user(user_id)


@tool(
    owner=rules.get_order_owner,
    examples=[
        "Where is my order?",
        "Has #W1000002 shipped?",
        "I need the tracking number for my parcel",
        "我的订单到哪了？",
    ],
)
def get_order_details(order_id: OrderId) -> Order | None:
    """Look up an order: its status, items, tracking numbers and payments."""
    return store.get_order(order_id)


@tool(public=True, examples=["Which products do you sell?"])
def list_all_product_types() -> dict[str, str]:
    """List the products in the shop's catalogue, each with its product id."""
    return store.get_product_ids()


@tool(
    public=True,
    examples=["Is the kettle in stock in black?", "How many backpack options are available?", "这款台灯还有货吗？"],
)
def get_product_details(product_id: str) -> Product | None:
    """Look up a product's variants, with their options, prices and stock. A product id is not an item id."""
    return store.get_product(product_id)


@order_write(
    moves_money=True,
    check=rules.check_cancellation,
    label="Cancel order {order_id}",
    examples=["Cancel my order", "I ordered this by mistake and no longer want it", "帮我取消订单"],
)
def cancel_pending_order(
    order_id: OrderId, reason: Literal["no longer needed", "ordered by mistake"], key: IdempotencyKey
) -> Order:
    """Cancel a pending order and refund it."""
    with store.begin_transaction():
        order, user = rules.check_cancellation(order_id)
        for method, amount in order.get_net_payments().items():
            _record_payment(order, user, method, -amount)
        order.status, order.cancel_reason = "cancelled", reason
        store.save_records(key, order, user)
    return order


@order_write(
    check=rules.check_address_change,
    label="Ship order {order_id} to {address1} {address2}, {city}, {state} {zip}, {country}",
    examples=[
        "Send my order to a different address",
        "I typed the wrong shipping address on my order",
        "修改订单的收货地址",
    ],
)
def modify_pending_order_address(
    order_id: OrderId,
    address1: AddressLine,
    address2: str,
    city: AddressLine,
    state: str,
    country: AddressLine,
    zip: AddressLine,
    key: IdempotencyKey,
) -> Order:
    """Change the shipping address of a pending order."""
    address = PostalAddress(address1=address1, address2=address2, city=city, state=state, zip=zip, country=country)
    with store.begin_transaction():
        order, _ = rules.check_address_change(order_id)
        rules.require_new_address(order.address, address)
        order.address = address
        store.save_records(key, order)
    return order


@order_write(
    moves_money=True,
    check=rules.check_payment_change,
    label="Pay for order {order_id} with {payment_method_id}",
    examples=["Put my order on my other card", "Pay for my order with my gift card instead", "订单改用礼品卡支付"],
)
def modify_pending_order_payment(order_id: OrderId, payment_method_id: str, key: IdempotencyKey) -> Order:
    """Change the payment method of a pending order, and refund the one used before."""
    with store.begin_transaction():
        order, user = rules.check_payment_change(order_id, payment_method_id)
        net_payments = order.get_net_payments()
        _record_payment(order, user, payment_method_id, sum(net_payments.values()))
        for method, amount in net_payments.items():
            _record_payment(order, user, method, -amount)
        store.save_records(key, order, user)
    return order


@order_write(
    moves_money=True,
    check=rules.check_item_change,
    label="Change items {item_ids} of order {order_id} to {new_item_ids}",
    examples=[
        "Change an item in my pending order to another size",
        "Switch the lamp I ordered to the black one",
        "把订单里的商品换个颜色",
    ],
)
def modify_pending_order_items(
    order_id: OrderId, item_ids: ItemIds, new_item_ids: ItemIds, payment_method_id: str, key: IdempotencyKey
) -> Order:
    """Change items in a pending order to other variants of the same products. The order is final afterwards.

    Args:
        payment_method_id: Pays or receives the price difference.
    """
    with store.begin_transaction():
        order, user = rules.check_item_change(order_id, item_ids, new_item_ids, payment_method_id)
        replacements = rules.match_replacements(order, item_ids, new_item_ids)
        _record_payment(order, user, payment_method_id, rules.compute_price_difference(replacements))
        for item, variant in replacements:
            item.item_id, item.price, item.options = variant.item_id, variant.price, variant.options
        order.status = "pending (items modified)"
        store.save_records(key, order, user)
    return order


@order_write(
    moves_money=True,
    check=rules.check_return,
    label="Request a return of items {item_ids} from order {order_id}",
    examples=["I want to return what I bought", "Send back the headphones from my last order for a refund", "我要退货"],
)
def return_delivered_order_items(
    order_id: OrderId, item_ids: ItemIds, payment_method_id: str, key: IdempotencyKey
) -> Order:
    """Request the return of items from a delivered order, once per order.

    Args:
        payment_method_id: Receives the refund: the original method, or a gift card.
    """
    with store.begin_transaction():
        order, _ = rules.check_return(order_id, item_ids, payment_method_id)
        order.status = "return requested"
        order.send_back = ReturnRequest(item_ids=item_ids, payment_method_id=payment_method_id)
        store.save_records(key, order)
    return order


@order_write(
    moves_money=True,
    check=rules.check_exchange,
    label="Request an exchange of items {item_ids} from order {order_id} for {new_item_ids}",
    examples=[
        "Exchange the boots I received for a bigger size",
        "I'd like to swap an item that was delivered",
        "我要换货",
    ],
)
def exchange_delivered_order_items(
    order_id: OrderId, item_ids: ItemIds, new_item_ids: ItemIds, payment_method_id: str, key: IdempotencyKey
) -> Order:
    """Request the exchange of delivered items for variants of the same products, once per order.

    Args:
        payment_method_id: Pays or receives the price difference.
    """
    with store.begin_transaction():
        order, _ = rules.check_exchange(order_id, item_ids, new_item_ids, payment_method_id)
        order.status = "exchange requested"
        order.send_back = ReturnRequest(
            item_ids=item_ids,
            payment_method_id=payment_method_id,
            new_item_ids=new_item_ids,
            price_difference=rules.compute_price_difference(rules.match_replacements(order, item_ids, new_item_ids)),
        )
        store.save_records(key, order)
    return order


@tool(
    writes=True,
    owner=rules.get_account_owner,
    earlier=store.get_result,
    label="Set the default address to {address1} {address2}, {city}, {state} {zip}, {country}",
    examples=["I have moved, please update my address", "Change the default address on my account", "更新我的默认地址"],
)
def modify_user_address(
    user_id: str,
    address1: AddressLine,
    address2: str,
    city: AddressLine,
    state: str,
    country: AddressLine,
    zip: AddressLine,
    key: IdempotencyKey,
) -> ShopUser:
    """Change a customer's default address. Orders already placed keep theirs."""
    address = PostalAddress(address1=address1, address2=address2, city=city, state=state, zip=zip, country=country)
    with store.begin_transaction():
        if not (user := store.get_user(user_id)):
            raise Refused("There is no such account.")
        rules.require_new_address(user.address, address)
        user.address = address
        store.save_records(key, user)
    return user


def _record_payment(order: Order, user: ShopUser, method_id: str, amount: float) -> None:
    """Charge `amount` to the payment method, or refund it if `amount` is negative."""
    if amount := round(amount, 2):
        kind: Literal["payment", "refund"] = "payment" if amount > 0 else "refund"
        order.payment_history.append(Payment(transaction_type=kind, amount=abs(amount), payment_method_id=method_id))
        if (method := user.payment_methods.get(method_id)) and method.balance is not None:
            method.balance = round(method.balance - amount, 2)
