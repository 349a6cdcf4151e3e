"""Models for the records in db.json."""

from typing import Literal

from pydantic import BaseModel


class PostalAddress(BaseModel):
    address1: str
    address2: str
    city: str
    state: str
    zip: str
    country: str


class PaymentMethod(BaseModel):
    id: str
    source: Literal["credit_card", "gift_card", "paypal"]
    brand: str | None = None
    last_four: str | None = None
    balance: float | None = None


class ShopUser(BaseModel):
    user_id: str
    name: dict[str, str]
    email: str
    address: PostalAddress
    payment_methods: dict[str, PaymentMethod]
    orders: list[str]


class ProductVariant(BaseModel):
    item_id: str
    options: dict[str, str]
    available: bool
    price: float


class Product(BaseModel):
    product_id: str
    name: str
    variants: dict[str, ProductVariant]


class OrderItem(BaseModel):
    name: str
    product_id: str
    item_id: str
    price: float
    options: dict[str, str]


class Payment(BaseModel):
    transaction_type: Literal["payment", "refund"]
    amount: float
    payment_method_id: str


class Fulfillment(BaseModel):
    tracking_id: list[str]
    item_ids: list[str]


class ReturnRequest(BaseModel):
    """A return, or an exchange if `new_item_ids` is set. It is paid or refunded when the parcel arrives."""

    item_ids: list[str]
    payment_method_id: str
    new_item_ids: list[str] | None = None
    price_difference: float | None = None


class Order(BaseModel):
    order_id: str
    user_id: str
    status: str
    address: PostalAddress
    items: list[OrderItem]
    fulfillments: list[Fulfillment]
    payment_history: list[Payment]
    cancel_reason: str | None = None
    send_back: ReturnRequest | None = None

    def get_net_payments(self) -> dict[str, float]:
        """Return the amount paid minus refunds, by payment method id."""
        totals: dict[str, float] = {}
        for payment in self.payment_history:
            amount = payment.amount if payment.transaction_type == "payment" else -payment.amount
            totals[payment.payment_method_id] = round(totals.get(payment.payment_method_id, 0) + amount, 2)
        return {method: total for method, total in totals.items() if total}
