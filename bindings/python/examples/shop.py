# SPDX-License-Identifier: MIT
"""Three orders on one event loop. The last one blocks it, and so delays the other two.

    etap record -- python3 shop.py
    etap why --span order
"""
import asyncio
import time

import etap


@etap.traced
def print_receipt(pages: int) -> None:
    time.sleep(0.1 * pages)


async def order(number: int, sku: str, pages: int) -> None:
    with etap.voucher("sale"), etap.span("order", number=number, sku=sku) as span:
        etap.event("reserved", shelf="A7", price=19.5)
        await asyncio.sleep(0.01 * (4 - number))
        print_receipt(pages)
        span.set(paid=True)
    etap.counter("stock", 10 - number)


async def main() -> None:
    asyncio.get_running_loop().set_task_factory(etap.task_factory)
    await asyncio.gather(order(1, "kettle", 0), order(2, "teapot", 0), order(3, "piano", 3))
    print("sold 3")


asyncio.run(main())
