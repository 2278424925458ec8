// SPDX-License-Identifier: MIT
//! Three orders on one executor. The last one blocks it, and so delays the other two.
//!
//!     cargo build --example shop
//!     etap record -- target/debug/examples/shop
//!     etap why --span order
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::sleep;
use std::time::Duration;

use etap::{FutureExt, Voucher};

fn print_receipt(pages: u32) {
    let span = etap::span!("print_receipt", pages = pages);
    sleep(Duration::from_millis(100) * pages);
    etap::finish!(span, jammed = false);
}

async fn order(number: u32, pages: u32) {
    etap::event!("reserved", shelf = "A7", price = 19.5);
    Turns(4 - number).await;
    print_receipt(pages);
    etap::counter!("stock", 10 - number);
}

fn main() {
    let mut tasks: Vec<Pin<Box<dyn Future<Output = ()> + Send>>> = Vec::new();
    for (number, sku, pages) in [(1, "kettle", 0), (2, "teapot", 0), (3, "piano", 3)] {
        let span = etap::start!("order", number = number, sku = sku);
        tasks.push(Box::pin(
            order(number, pages)
                .in_span(span)
                .with_voucher(Voucher::new("sale")),
        ));
    }

    // The smallest of executors: it polls each task in turn.
    let waker = Arc::new(NoWaker).into();
    while !tasks.is_empty() {
        tasks.retain_mut(|task| {
            task.as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        });
    }
    println!("sold 3");
}

/// Lets the other tasks have so many turns.
struct Turns(u32);

impl Future for Turns {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.0 == 0 {
            return Poll::Ready(());
        }
        self.0 -= 1;
        context.waker().wake_by_ref();
        Poll::Pending
    }
}

struct NoWaker;

impl Wake for NoWaker {
    fn wake(self: Arc<Self>) {}
}
