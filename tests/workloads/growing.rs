// Keeps 100 blocks of 10,000 bytes, and frees as many that grew.
use std::hint::black_box;

#[inline(never)]
fn keep() {
    std::mem::forget(black_box(vec![0u8; 10_000]));
}

#[inline(never)]
fn churn() {
    let mut bytes = black_box(Vec::<u8>::with_capacity(100));
    bytes.resize(50_000, 1);
    black_box(&bytes);
}

fn main() {
    for _ in 0..100 {
        keep();
        churn();
    }
}
