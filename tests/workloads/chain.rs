//! One chain, for 0.3 seconds.
use std::hint::black_box;
use std::time::Instant;

#[inline(never)]
fn leaf(mut x: u64) -> u64 {
    for _ in 0..300_000 {
        x = black_box(x.wrapping_mul(3));
    }
    x
}

#[inline(never)]
fn middle(x: u64) -> u64 {
    black_box(leaf(x))
}

#[inline(never)]
fn outer() {
    let start = Instant::now();
    while start.elapsed().as_millis() < 300 {
        black_box(middle(black_box(1)));
    }
}

fn main() {
    outer();
    black_box(());
}
