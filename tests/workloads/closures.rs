// Two closures in one function, and one inside the second.
use std::hint::black_box;

fn main() {
    let add = |n: u64| black_box(n) + 1;
    let double = |n: u64| {
        let inner = |m: u64| black_box(m) * 2;
        black_box(&inner as &dyn Fn(u64) -> u64)(n) + 3
    };
    for closure in black_box([&add as &dyn Fn(u64) -> u64, &double]) {
        black_box(closure(1));
    }
}
