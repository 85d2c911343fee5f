//! One chain, for a few tenths of a second.
use std::hint::black_box;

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
    for _ in 0..1000 {
        black_box(middle(black_box(1)));
    }
}

fn main() {
    outer();
    black_box(());
}
