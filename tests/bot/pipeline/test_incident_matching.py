from types import SimpleNamespace

import pytest

from bot.pipeline.incident_matching import matches_incident
from routing.request import Caller, Request

CHECKOUT, SIGN_IN, VPN = "Checkout is failing", "I can't sign in to the website", "The VPN is down"
PAYMENT = f"{CHECKOUT}\nI can't pay"


@pytest.mark.parametrize(
    ("description", "text", "expected"),
    [
        (CHECKOUT, "Is your checkout down?", True),
        (CHECKOUT, "Hi, I tried to order a tent but checkout gives error 500. Thanks, Ada", True),
        (SIGN_IN, "Login is broken", True),
        (SIGN_IN, "网站登录不了", True),
        (VPN, "vpn not connecting for anyone else?", True),
        (PAYMENT, "I can't pay", True),
        (PAYMENT, "I am unable to pay for my order", True),
        (PAYMENT, "I can't pay on your website, it gives an error", True),
        (PAYMENT, "Payment is not working", True),
        (PAYMENT, "无法付款", True),
        (PAYMENT, "I can't pay this month, I lost my job.", False),
        (PAYMENT, "I can't pay my invoice until Friday", False),
        (PAYMENT, "I can't afford to pay", False),
        (PAYMENT, "I can't pay the full amount", False),
        (PAYMENT, "I can't pay because my business failed", False),
        (PAYMENT, "I can't pay, I'm not working", False),
        (PAYMENT, "I won't pay", False),
        (PAYMENT, "The checkout staff were not polite", False),
        (PAYMENT, "我这个月没钱，无法付款", False),
        ("无法付款", "网站上付款不了", True),
        ("无法付款", "我失业了，这个月无法付款", False),
        (VPN, "I can't connect to the VPN", True),
        (VPN, "I don't need the VPN any more", False),
        (CHECKOUT, "How does checkout work?", False),
        (CHECKOUT, "My zip is broken", False),
        (SIGN_IN, "How do I sign up?", False),
        (SIGN_IN, "I can't find my invoice on the website", False),
        (VPN, "How do I set up the VPN?", False),
        (VPN, "Is the wifi down?", False),
        (CHECKOUT, "Is your checkout down? Also, do gift cards expire?", False),
        (CHECKOUT, "Checkout keeps failing, let me talk to a person", False),
        (CHECKOUT, "Checkout failed and I am going to file a chargeback", False),
    ],
)
def test_incident_matches_only_reports_of_same_outage(description, text, expected):
    incident = SimpleNamespace(description=description)

    assert matches_incident(incident, Request(text, Caller("customer", "public"))) is expected
