"""A support agent that serves two customers at once, and never mixes them up.

    pip install '.[openai]'
    OPENAI_API_KEY=... python examples/support_agent.py

Each customer's record reaches the model through a provider. Refunds are actions, so a checkpoint keeps
their outcomes, the newest first. The recall tools read whatever else was folded away.
"""

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import Any

from openai import AsyncOpenAI

from pleat_context import Block, Engine, Recall, Turn, wrap

CUSTOMERS: dict[str, dict[str, Any]] = {
    "customer-1": {"plan": "gold", "card": "ending 4242", "orders": range(1000, 1100)},
    "customer-2": {"plan": "basic", "card": "ending 1881", "orders": range(2000, 2100)},
}
INSTRUCTIONS = "You work for a shop's support desk. Look an order up before you refund it."


def customer_record(turn: Turn) -> Block:
    """A provider: pleat asks it what the model should know of this request's user."""
    customer = CUSTOMERS[turn.user or ""]
    return Block(f"Plan: {customer['plan']}. Card: {customer['card']}.", source="crm", standing=True)


def get_order(order: int) -> dict[str, Any]:
    """Gives an order's price, and where its parcel has been."""
    scans = [f"Day {day}: parcel P{order * 7} was scanned at depot {order % 9 + day}" for day in range(30)]
    return {"order": order, "price": order % 90 + 10, "scans": scans}


def refund_order(order: int) -> dict[str, Any]:
    """Pays an order back."""
    return {"status": "refunded", "id": f"R-{order}", "amount": get_order(order)["price"]}


TOOLS: dict[str, Callable[[int], dict[str, Any]]] = {"get_order": get_order, "refund_order": refund_order}
PARAMETERS = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
DEFINITIONS = [
    {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": PARAMETERS}}
    for name, tool in TOOLS.items()
]


def run_tool(user: str, name: str, arguments: str) -> str:
    order = json.loads(arguments).get("order")
    is_theirs = order in CUSTOMERS[user]["orders"]
    return json.dumps(TOOLS[name](order) if is_theirs else {"error": "this customer has no such order"})


async def serve(openai: AsyncOpenAI, engine: Engine, user: str, questions: Iterable[str]) -> list[str]:
    """Answers one customer. The history only ever grows here: the wrapped client makes each request fit."""
    client = wrap(openai, engine, user=user, session=f"support-{user}")
    recall = Recall(client)
    tools: list[Any] = [*DEFINITIONS, *recall.tools("chat")]
    history: list[Any] = [{"role": "system", "content": INSTRUCTIONS}]

    async def answer(question: str) -> str:
        history.append({"role": "user", "content": question})
        while True:
            reply = await client.chat.completions.create(model="gpt-5", messages=history, tools=tools)
            message = reply.choices[0].message
            history.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                return message.content or ""
            results = {
                call.id: run_tool(user, call.function.name, call.function.arguments)
                for call in message.tool_calls
                if call.type == "function" and call.function.name in TOOLS
            }
            history.extend(await asyncio.to_thread(recall.answer, reply, results))

    return [await answer(question) for question in questions]


def questions_about(orders: range) -> list[str]:
    refunds = [f"Order {order} never came. Please refund it." for order in orders]
    return [*refunds, f"Which depot had order {orders[0]} on day 17?"]


async def main() -> None:
    # A small window, so that this short demonstration is folded. Leave it out, and pleat uses the model's.
    engine = Engine(store="support.db", window="8k", providers=[customer_record])
    async with AsyncOpenAI() as openai:
        desks = [
            serve(openai, engine, user, questions_about(customer["orders"][:45]))
            for user, customer in CUSTOMERS.items()
        ]
        for user, answers in zip(CUSTOMERS, await asyncio.gather(*desks), strict=True):
            print(f"{user}: {answers[-1]}")


if __name__ == "__main__":
    asyncio.run(main())
